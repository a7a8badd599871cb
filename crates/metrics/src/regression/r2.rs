use gradkiln_backend::Tensor;

use super::pair;
use crate::Moments;
use crate::metric::{Pair, scalar_metric};

scalar_metric! {
    /// The coefficient of determination of one output: 1 minus the squared error over the variance.
    ///
    /// As in scikit-learn, one example gives NaN, and constant targets give 1 if they are met and 0
    /// if not.
    R2, "r2", Pair<'a> => Moments,
    observe: |input| {
        let (predictions, targets) = pair::single_output(input)?;
        let errors = predictions.zip_map(&targets, |y, target| y - target, Tensor::f_sub)?;
        Moments::of_columns(&[errors, targets])
    },
    value: |moments| {
        let ([bias, _], [[error_variance, _], [_, variance]]) = pair::bivariate(moments)?;
        let fraction = fraction_explained(error_variance + bias * bias, variance);
        Ok(if moments.count() == 1 { f64::NAN } else { fraction })
    },
    sharing_key: Some("moments of errors and targets".to_owned()),
}

pub(super) fn fraction_explained(unexplained: f64, variance: f64) -> f64 {
    if variance == 0.0 && !unexplained.is_nan() {
        f64::from(unexplained == 0.0)
    } else {
        1.0 - unexplained / variance
    }
}
