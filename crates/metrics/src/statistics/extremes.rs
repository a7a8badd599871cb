use gradkiln_backend::Tensor;

use crate::Result;
use crate::matrix::Matrix;

/// The largest value seen: NaN if any was NaN, and −∞ if there was none.
#[derive(Clone, Debug)]
pub struct Max(pub(crate) Matrix);

impl Max {
    /// The largest element of `values`.
    pub fn of(values: &Tensor) -> Result<Self> {
        Self::of_matrix(&Matrix::column(values, "values")?)
    }

    pub(crate) fn of_matrix(values: &Matrix) -> Result<Self> {
        values.max().map(Self)
    }

    /// The largest value. This waits for the device.
    pub fn get(&self) -> Result<f64> {
        Ok(self.0.to_vec()?.first().copied().unwrap_or(f64::NEG_INFINITY))
    }
}

/// The smallest value seen: NaN if any was NaN, and +∞ if there was none.
#[derive(Clone, Debug)]
pub struct Min(
    /// Of the negated values.
    pub(super) Max,
);

impl Min {
    /// The smallest element of `values`.
    pub fn of(values: &Tensor) -> Result<Self> {
        Max::of_matrix(&Matrix::column(values, "values")?.times(-1.0)?).map(Self)
    }

    /// The smallest value. This waits for the device.
    pub fn get(&self) -> Result<f64> {
        Ok(-self.0.get()?)
    }
}
