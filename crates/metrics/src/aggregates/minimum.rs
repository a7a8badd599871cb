use gradkiln_backend::Tensor;

use crate::{Count, Metric, Min, Result};

/// The smallest element of any batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Minimum;

impl Metric for Minimum {
    const KEY: &str = "minimum";
    type Input<'a> = &'a Tensor;
    type State = (Min, Count);
    type Value = f64;

    fn observe(&self, values: &Tensor) -> Result<Self::State> {
        Ok((Min::of(values)?, Count::new(values.numel())))
    }

    fn value(&self, (min, count): &Self::State) -> Result<f64> {
        count.require_data()?;
        min.get()
    }
}
