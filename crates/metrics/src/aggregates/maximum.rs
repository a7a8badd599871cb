use gradkiln_backend::Tensor;

use crate::{Count, Max, Metric, Result};

/// The largest element of any batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Maximum;

impl Metric for Maximum {
    const KEY: &str = "maximum";
    type Input<'a> = &'a Tensor;
    type State = (Max, Count);
    type Value = f64;

    fn observe(&self, values: &Tensor) -> Result<Self::State> {
        Ok((Max::of(values)?, Count::new(values.numel())))
    }

    fn value(&self, (max, count): &Self::State) -> Result<f64> {
        count.require_data()?;
        max.get()
    }
}
