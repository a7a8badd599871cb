use gradkiln_backend::Tensor;

use crate::matrix::{Matrix, Shape};
use crate::{Error, Result};

/// A count, kept as a 64-bit integer on the device of its data.
#[derive(Clone, Debug)]
pub struct Count(pub(crate) Matrix<i64>);

impl Count {
    /// A count that is known without reading any values, such as the size of a batch.
    pub fn new(count: usize) -> Self {
        Self(Matrix::scalar(count as i64))
    }

    /// The number of elements of `mask` that are true, or not 0.
    pub fn of(mask: &Tensor) -> Result<Self> {
        Ok(Self(Matrix::column(mask, "values")?.differs_from(0.0)?.sum()?.into_integers()))
    }

    /// A table of how often each cell's index occurs where `mask` is set.
    pub(crate) fn histogram(indices: &Matrix, mask: &Matrix, shape: Shape) -> Result<Self> {
        Ok(Self(indices.histogram(mask, shape)?.into_integers()))
    }

    /// The count. This waits for the device.
    pub fn get(&self) -> Result<i64> {
        Ok(self.0.to_vec()?.iter().sum())
    }

    /// Fails with [`Error::NoData`] if nothing was counted.
    pub(crate) fn require_data(&self) -> Result<()> {
        if self.get()? == 0 { Err(Error::NoData) } else { Ok(()) }
    }

    /// The rows of a table, which must have `N` columns.
    pub(crate) fn rows<const N: usize>(&self) -> Result<Vec<[i64; N]>> {
        match self.0.width() {
            width if width == N => Ok(self.0.to_vec()?.as_chunks().0.to_vec()),
            width => Err(Error::BadState(format!("the counts have {width} columns, not {N}"))),
        }
    }
}
