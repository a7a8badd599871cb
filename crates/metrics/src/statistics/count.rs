use gradkiln_backend::Tensor;

use crate::histogram::histogram;
use crate::numbers::{Numbers, Shape};
use crate::{Error, Result};

/// A count, kept as a 64-bit integer on the device of its data.
#[derive(Clone, Debug)]
pub struct Count(pub(crate) Numbers<i64>);

impl Count {
    /// A count that is known without reading any values, such as the size of a batch.
    pub fn new(count: usize) -> Self {
        Self(Numbers::scalar(count as i64))
    }

    /// The number of elements of `mask` that are true, or not 0.
    pub fn of(mask: &Tensor) -> Result<Self> {
        let is_set = Numbers::column(mask)?.map(|it| f64::from(it != 0.0), |all| all.f_ne(0.0))?;
        Ok(Self(is_set.sum()?.into_integers()))
    }

    /// A table of how often each entry's index occurs where `mask` is set.
    pub(crate) fn histogram(indices: &Numbers, mask: &Numbers, shape: Shape) -> Result<Self> {
        Ok(Self(histogram(indices, mask, shape)?.into_integers()))
    }

    /// The count. This synchronizes with the device.
    pub fn get(&self) -> Result<i64> {
        Ok(self.0.to_array()?.sum())
    }

    /// Fails with [`Error::NoData`] if nothing was counted.
    pub(crate) fn require_data(&self) -> Result<()> {
        if self.get()? == 0 { Err(Error::NoData) } else { Ok(()) }
    }

    /// The rows of a table, which must have `N` columns.
    pub(crate) fn rows<const N: usize>(&self) -> Result<Vec<[i64; N]>> {
        let counts = self.0.to_array()?;
        let width = counts.ncols();
        match counts.as_slice() {
            Some(all) if width == N => Ok(all.as_chunks().0.to_vec()),
            _ => Err(Error::BadState(format!("the counts have {width} columns, not {N}"))),
        }
    }
}
