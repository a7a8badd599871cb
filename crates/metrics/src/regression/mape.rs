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
        let (predictions, targets) = pair::elements(input)?;
        let scales = targets.abs()?.at_least(f64::EPSILON)?;
        let errors = predictions.minus(&targets)?.abs()?.over(&scales)?;
        Ok((Sum::of_matrix(&errors)?, Count::new(errors.len())))
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        sum.per(count)
    }
}
