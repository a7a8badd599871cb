use gradkiln_backend::Tensor;

use crate::Result;
use crate::numbers::{Numbers, maximum};

/// The largest value seen: NaN if any was NaN, and −∞ if there was none.
#[derive(Clone, Debug)]
pub struct Max(pub(crate) Numbers);

impl Max {
    /// The largest element of `values`.
    pub fn of(values: &Tensor) -> Result<Self> {
        Self::of_numbers(&Numbers::column(values)?)
    }

    fn of_numbers(values: &Numbers) -> Result<Self> {
        Ok(Self(match values {
            Numbers::Array(array) => {
                Numbers::scalar(array.fold(f64::NEG_INFINITY, |max, &it| maximum(max, it)))
            }
            Numbers::Tensor(tensor) => Numbers::Tensor(tensor.f_amax([0, 1], true)?),
        }))
    }

    /// The largest value. This synchronizes with the device.
    pub fn get(&self) -> Result<f64> {
        Ok(self.0.to_array()?.first().copied().unwrap_or(f64::NEG_INFINITY))
    }
}

/// The smallest value seen: NaN if any was NaN, and +∞ if there was none.
///
/// It is kept as the maximum of the negated values.
#[derive(Clone, Debug)]
pub struct Min(pub(super) Max);

impl Min {
    /// The smallest element of `values`.
    pub fn of(values: &Tensor) -> Result<Self> {
        Max::of_numbers(&Numbers::column(values)?.map(|value| -value, Tensor::f_neg)?).map(Self)
    }

    /// The smallest value. This synchronizes with the device.
    pub fn get(&self) -> Result<f64> {
        Ok(-self.0.get()?)
    }
}
