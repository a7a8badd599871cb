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
        let (predictions, targets) = pair::elements(input)?;
        let errors = predictions.minus(&targets)?;
        Ok((Sum::of_matrix(&errors.times(&errors)?)?, Count::new(errors.len())))
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        sum.per(count)
    }

    fn sharing_key(&self) -> Option<String> {
        Some("squared errors".to_owned())
    }
}
