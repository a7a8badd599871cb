use gradkiln_backend::Tensor;

use crate::{Count, Metric, Mse, Result, Sum};

/// The root of the mean squared error, over every element.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rmse;

impl Metric for Rmse {
    const KEY: &str = "rmse";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = (Sum, Count);
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        Mse.observe(input)
    }

    fn value(&self, state: &Self::State) -> Result<f64> {
        Mse.value(state).map(f64::sqrt)
    }

    fn sharing_key(&self) -> Option<String> {
        Mse.sharing_key()
    }
}
