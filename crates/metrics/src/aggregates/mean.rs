use gradkiln_backend::Tensor;

use crate::{Count, Metric, Result, Sum};

/// The mean of all the elements of every batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean;

impl Metric for Mean {
    const KEY: &str = "mean";
    type Input<'a> = &'a Tensor;
    type State = (Sum, Count);
    type Value = f64;

    fn observe(&self, values: &Tensor) -> Result<Self::State> {
        Ok((Sum::of(values)?, Count::new(values.numel())))
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        sum.per(count)
    }
}
