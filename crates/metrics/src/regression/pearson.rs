use gradkiln_backend::Tensor;

use super::pair;
use crate::{Metric, Moments, Result};

/// Pearson's correlation of one output with its targets. It is NaN if either is constant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pearson;

impl Metric for Pearson {
    const KEY: &str = "pearson";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = Moments;
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Moments> {
        let (predictions, targets) = pair::single_output(input)?;
        Moments::of_columns(&[predictions, targets])
    }

    fn value(&self, moments: &Moments) -> Result<f64> {
        let (_, [[first, covariance], [_, second]]) = pair::bivariate(moments)?;
        Ok((covariance / (first.sqrt() * second.sqrt())).clamp(-1.0, 1.0))
    }
}
