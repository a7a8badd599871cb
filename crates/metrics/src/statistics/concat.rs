use gradkiln_backend::Tensor;
use gradkiln_backend::ndarray::Array2;

use crate::Result;
use crate::matrix::{Matrix, sizes};

/// Every row seen, for metrics that depend on ranks. Its memory grows with the data.
#[derive(Clone, Debug, Default)]
pub struct Concat {
    width: usize,
    batches: Vec<Matrix>,
}

impl Concat {
    /// A copy of `rows`, whose first axis counts examples. The other axes are flattened.
    pub fn of(rows: &Tensor) -> Result<Self> {
        let shape = match sizes(rows, "values")?.split_first() {
            Some((&len, rest)) => [len, rest.iter().product()],
            None => [1, 1],
        };
        Self::of_matrix(Matrix::read(rows, shape)?)
    }

    pub(crate) fn of_matrix(rows: Matrix) -> Result<Self> {
        Ok(Self { width: rows.width(), batches: vec![rows.into_owned()?] })
    }

    /// The rows, in the order in which they were merged. This waits for the device.
    pub fn rows(&self) -> Result<Array2<f64>> {
        let rows = Array2::from_shape_vec((self.len(), self.width), self.cells()?);
        Ok(rows.expect("every batch has the same width"))
    }

    /// The elements, row by row.
    pub(crate) fn cells(&self) -> Result<Vec<f64>> {
        let mut cells = Vec::with_capacity(self.len() * self.width);
        for batch in &self.batches {
            cells.extend_from_slice(&batch.to_vec()?);
        }
        Ok(cells)
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    pub(super) fn copied(&self) -> Result<Self> {
        let batches = self.batches.iter().cloned().map(Matrix::into_owned);
        Ok(Self { width: self.width, batches: batches.collect::<Result<_>>()? })
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.batches.extend(other.batches);
    }

    pub(super) fn to_cpu(&self) -> Result<Tensor> {
        Ok(Tensor::f_from_slice(&self.cells()?)?
            .f_reshape([self.len() as i64, self.width as i64])?)
    }

    fn len(&self) -> usize {
        self.batches.iter().map(|batch| batch.shape()[0]).sum()
    }
}
