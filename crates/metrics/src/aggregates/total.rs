use gradkiln_backend::Tensor;

use crate::{Count, Metric, Result, Sum};

/// The sum of all the elements of every batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Total;

impl Metric for Total {
    const KEY: &str = "total";
    type Input<'a> = &'a Tensor;
    type State = (Sum, Count);
    type Value = f64;

    fn observe(&self, values: &Tensor) -> Result<Self::State> {
        Ok((Sum::of(values)?, Count::new(values.numel())))
    }

    fn value(&self, (sum, count): &Self::State) -> Result<f64> {
        count.require_data()?;
        sum.get()
    }
}
