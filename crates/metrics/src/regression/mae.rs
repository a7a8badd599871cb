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
        let (predictions, targets) = pair::elements(input)?;
        let errors = predictions.minus(&targets)?.abs()?;
        Ok((Sum::of_matrix(&errors)?, Count::new(errors.len())))
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        sum.per(count)
    }
}
