use gradkiln_backend::Tensor;

use super::pair;
use crate::{Count, Metric, Result, Sum};

/// The mean absolute error, over every element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mae;

impl Metric for Mae {
    const KEY: &str = "mae";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = (Sum, Count);
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        let error = |y: f64, target: f64| (y - target).abs();
        pair::sum_errors(input, error, |y, target| y.f_sub(target)?.f_abs())
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        sum.per(count)
    }
}
