use gradkiln_backend::Tensor;
use gradkiln_backend::ndarray::Array2;

use crate::Result;
use crate::numbers::{Numbers, sizes};

/// Every row seen, for metrics that depend on ranks. Its memory grows with the data.
#[derive(Clone, Debug, Default)]
pub struct Concat {
    width: usize,
    batches: Vec<Numbers>,
}

impl Concat {
    /// A copy of `rows`, whose first axis counts examples. The other axes are flattened.
    pub fn of(rows: &Tensor) -> Result<Self> {
        let shape = match sizes(rows, "values")?.split_first() {
            Some((&len, rest)) => [len, rest.iter().product()],
            None => [1, 1],
        };
        Self::of_numbers(Numbers::read(rows, shape)?)
    }

    pub(crate) fn of_numbers(rows: Numbers) -> Result<Self> {
        Ok(Self { width: rows.shape()[1], batches: vec![rows.into_owned()?] })
    }

    /// The rows, in the order in which they were merged. This synchronizes with the device.
    pub fn rows(&self) -> Result<Array2<f64>> {
        let len = self.batches.iter().map(|batch| batch.shape()[0]).sum();
        let mut values = Vec::with_capacity(len * self.width);
        for batch in &self.batches {
            values.extend_from_slice(batch.to_array()?.as_slice().expect("arrays are row-major"));
        }
        Ok(Array2::from_shape_vec((len, self.width), values).expect("all have the same width"))
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub(super) fn deep_clone(&self) -> Result<Self> {
        let batches = self.batches.iter().cloned().map(Numbers::into_owned);
        Ok(Self { width: self.width, batches: batches.collect::<Result<_>>()? })
    }

    pub(super) fn merge_from(&mut self, other: Self) {
        self.batches.extend(other.batches);
    }
}
