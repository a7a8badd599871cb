use gradkiln_backend::Tensor;

use super::Count;
use crate::numbers::Numbers;
use crate::{Error, Result};

/// A sum, kept as a 64-bit float on the device of its data.
#[derive(Clone, Debug)]
pub struct Sum(pub(crate) Numbers);

impl Sum {
    /// The sum of all the elements of `values`.
    pub fn of(values: &Tensor) -> Result<Self> {
        Numbers::column(values)?.sum().map(Self)
    }

    /// As [`of`](Self::of), with the number of elements.
    pub(crate) fn with_count(values: &Tensor) -> Result<(Self, Count)> {
        let values = Numbers::column(values)?;
        Ok((Self(values.sum()?), Count::new(values.len())))
    }

    /// The sum. This synchronizes with the device.
    pub fn get(&self) -> Result<f64> {
        Ok(self.0.to_array()?.iter().sum())
    }

    /// The sum divided by `count`, or [`Error::NoData`] if that is 0.
    pub fn per(&self, count: &Count) -> Result<f64> {
        match count.get()? {
            0 => Err(Error::NoData),
            count => Ok(self.get()? / count as f64),
        }
    }
}
