use gradkiln_backend::Tensor;

use super::pair;
use crate::{Count, Metric, Result, Sum};

/// The mean squared error, over every element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mse;

impl Metric for Mse {
    const KEY: &str = "mse";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = (Sum, Count);
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        let error = |y: f64, target: f64| (y - target) * (y - target);
        pair::sum_errors(input, error, |y, target| y.f_sub(target)?.f_square())
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        sum.per(count)
    }

    fn sharing_key(&self) -> Option<String> {
        Some("squared errors".to_owned())
    }
}
