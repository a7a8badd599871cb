use gradkiln_backend::Tensor;

use super::pair;
use crate::{Metric, Moments, Result};

/// The coefficient of determination of one output: 1 minus the squared error over the variance.
///
/// As in scikit-learn, one example gives NaN, and constant targets give 1 if they are met and 0
/// if not.
#[derive(Clone, Copy, Debug, Default)]
pub struct R2;

impl Metric for R2 {
    const KEY: &str = "r2";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = Moments;
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Moments> {
        let (predictions, targets) = pair::single_output(input)?;
        let errors = predictions.zip_map(&targets, |y, target| y - target, Tensor::f_sub)?;
        Moments::of_columns(&[errors, targets])
    }

    fn value(&self, moments: &Moments) -> Result<f64> {
        let ([bias, _], [[error_variance, _], [_, variance]]) = pair::bivariate(moments)?;
        if moments.count() == 1 {
            return Ok(f64::NAN);
        }
        Ok(fraction_explained(error_variance + bias * bias, variance))
    }

    fn sharing_key(&self) -> Option<String> {
        Some("moments of errors and targets".to_owned())
    }
}

pub(super) fn fraction_explained(unexplained: f64, variance: f64) -> f64 {
    if variance == 0.0 && !unexplained.is_nan() {
        f64::from(unexplained == 0.0)
    } else {
        1.0 - unexplained / variance
    }
}
