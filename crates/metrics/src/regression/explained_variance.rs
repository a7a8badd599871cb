use gradkiln_backend::Tensor;

use super::pair;
use super::r2::fraction_explained;
use crate::{Metric, Moments, R2, Result};

/// The fraction of one output's variance that is explained. Unlike [`R2`], it ignores a bias.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExplainedVariance;

impl Metric for ExplainedVariance {
    const KEY: &str = "explained_variance";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = Moments;
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Moments> {
        R2.observe(input)
    }

    fn value(&self, moments: &Moments) -> Result<f64> {
        let (_, [[error_variance, _], [_, variance]]) = pair::bivariate(moments)?;
        Ok(fraction_explained(error_variance, variance))
    }

    fn sharing_key(&self) -> Option<String> {
        R2.sharing_key()
    }
}
