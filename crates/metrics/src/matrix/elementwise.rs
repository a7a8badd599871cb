//! Operations on each element. A single row or column is repeated to fit the other operand.

use std::borrow::Cow;

use gradkiln_backend::Tensor;
use gradkiln_backend::tch::TchError;

use super::{Cells, Matrix, Number, Shape};
use crate::{Error, Result};

/// The right side of an operation: a matrix or a number.
pub(crate) trait Operand {
    fn matrix(&self) -> Cow<'_, Matrix>;
}

impl Operand for &Matrix {
    fn matrix(&self) -> Cow<'_, Matrix> {
        Cow::Borrowed(self)
    }
}

impl Operand for f64 {
    fn matrix(&self) -> Cow<'_, Matrix> {
        Cow::Owned(Matrix::scalar(*self))
    }
}

impl Matrix {
    pub(crate) fn plus(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), |a, b| a + b, Tensor::f_add)
    }

    pub(crate) fn minus(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), |a, b| a - b, Tensor::f_sub)
    }

    pub(crate) fn times(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), |a, b| a * b, Tensor::f_mul)
    }

    pub(crate) fn over(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), |a, b| a / b, Tensor::f_div)
    }

    /// The larger of each pair, or NaN if either is.
    pub(crate) fn at_least(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), larger, Tensor::f_maximum)
    }

    pub(crate) fn equals(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), |a, b| f64::from(a == b), Tensor::f_eq_tensor)
    }

    pub(crate) fn differs_from(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), |a, b| f64::from(a != b), Tensor::f_ne_tensor)
    }

    pub(crate) fn exceeds(&self, other: impl Operand) -> Result<Self> {
        self.zip(&other.matrix(), |a, b| f64::from(a > b), Tensor::f_gt_tensor)
    }

    /// Each element where `mask` is set, and `fill` elsewhere, even in place of a NaN.
    pub(crate) fn where_or(&self, mask: &Self, fill: f64) -> Result<Self> {
        self.zip(
            mask,
            |cell, keep| if keep == 0.0 { fill } else { cell },
            |cells, keep| cells.f_masked_fill(&keep.f_logical_not()?, fill),
        )
    }

    /// This column or row, repeated to the shape of `other`.
    pub(crate) fn repeated_like(&self, other: &Self) -> Result<Self> {
        self.zip(other, |cell, _| cell, Tensor::f_expand_as)
    }

    pub(crate) fn abs(&self) -> Result<Self> {
        self.map(f64::abs, Tensor::f_abs)
    }

    pub(crate) fn exp(&self) -> Result<Self> {
        self.map(f64::exp, Tensor::f_exp)
    }

    pub(crate) fn ln(&self) -> Result<Self> {
        self.map(f64::ln, Tensor::f_log)
    }

    pub(crate) fn sigmoid(&self) -> Result<Self> {
        self.map(|cell| 1.0 / (1.0 + (-cell).exp()), Tensor::f_sigmoid)
    }

    /// Each element moved into the range from 0 to 1. NaN stays NaN.
    pub(crate) fn clamp_to_unit(&self) -> Result<Self> {
        self.map(|cell| cell.clamp(0.0, 1.0), |cells| cells.f_clamp(0.0, 1.0))
    }

    /// Each element rounded down and moved into `0..len`, so that it is safe to index with.
    pub(crate) fn to_indices(&self, len: usize) -> Result<Self> {
        let last = len.saturating_sub(1);
        self.map(
            |cell| (cell as usize).min(last) as f64,
            |cells| cells.f_nan_to_num(0.0, None, None)?.f_clamp(0.0, last as f64)?.f_floor(),
        )
    }

    fn map(
        &self,
        on_host: impl Fn(f64) -> f64,
        on_device: impl FnOnce(&Tensor) -> Result<Tensor, TchError>,
    ) -> Result<Self> {
        Ok(match &self.cells {
            Cells::Host(cells) => {
                Self::host(self.shape, cells.iter().map(|&cell| on_host(cell)).collect())
            }
            Cells::Device(tensor) => {
                Self::device(self.shape, on_device(&self.tensor_on(tensor.device())?)?)
            }
        })
    }
}

impl Matrix<i64> {
    pub(crate) fn plus(&self, other: &Self) -> Result<Self> {
        self.zip(other, i64::wrapping_add, Tensor::f_add)
    }
}

impl<T: Number> Matrix<T> {
    fn zip(
        &self,
        other: &Self,
        on_host: impl Fn(T, T) -> T,
        on_device: impl FnOnce(&Tensor, &Tensor) -> Result<Tensor, TchError>,
    ) -> Result<Self> {
        let shape = broadcast(self.shape, other.shape)?;
        let (Cells::Host(left), Cells::Host(right)) = (&self.cells, &other.cells) else {
            let (left, right) = self.tensors_with(other)?;
            return Ok(Self::device(shape, on_device(&left, &right)?));
        };
        let cells = if self.shape == other.shape {
            left.iter().zip(right).map(|(&a, &b)| on_host(a, b)).collect()
        } else if let [b] = right[..] {
            left.iter().map(|&a| on_host(a, b)).collect()
        } else {
            let (a, b) = (strides(self.shape), strides(other.shape));
            let mut cells = Vec::with_capacity(shape[0] * shape[1]);
            for row in 0..shape[0] {
                cells.extend((0..shape[1]).map(|column| {
                    on_host(left[row * a[0] + column * a[1]], right[row * b[0] + column * b[1]])
                }));
            }
            cells
        };
        Ok(Self::host(shape, cells))
    }
}

/// As [`f64::max`], but NaN wins, as it does in libtorch.
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}

fn broadcast(left: Shape, right: Shape) -> Result<Shape> {
    let size = |axis: usize| match (left[axis], right[axis]) {
        (1, size) | (size, 1) => Ok(size),
        (size, other) if size == other => Ok(size),
        _ => Err(Error::BadInput(format!("shapes {left:?} and {right:?} do not fit together"))),
    };
    Ok([size(0)?, size(1)?])
}

/// The step along each axis, which is 0 where the axis is repeated.
fn strides([rows, columns]: Shape) -> [usize; 2] {
    [if rows == 1 { 0 } else { columns }, usize::from(columns != 1)]
}
