use gradkiln_backend::Tensor;

use super::pair;
use crate::{Count, Metric, Result, Sum};

/// The mean absolute percentage error, over every element, as a fraction: 0.1 is 10%.
///
/// A target of 0 counts as [`f64::EPSILON`], as in scikit-learn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mape;

impl Metric for Mape {
    const KEY: &str = "mape";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = (Sum, Count);
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        let on_tensors = |y: &Tensor, target: &Tensor| {
            y.f_sub(target)?.f_abs()?.f_div(&target.f_abs()?.f_clamp_min(f64::EPSILON)?)
        };
        let error = |y: f64, target: f64| (y - target).abs() / target.abs().max(f64::EPSILON);
        pair::sum_errors(input, error, on_tensors)
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        sum.per(count)
    }
}
