//! The numbers that metrics compute with, and the one place that knows where they live.
//!
//! A libtorch call costs microseconds before it does any work, which is more than all the work on a
//! small batch. So a small CPU tensor is read once and handled in Rust, and any other stays a
//! tensor on its device. Each operation has both forms side by side, and gives the same numbers in
//! both. Only [`Matrix::to_vec`] and what is built on it wait for a device.

mod elementwise;
mod reduce;

use std::borrow::Cow;
use std::fmt::Debug;

use gradkiln_backend::ndarray::Array2;
use gradkiln_backend::tch::kind::Element;
use gradkiln_backend::{Device, Kind, Tensor, gpu};

use crate::{Error, Result};

/// The most elements that are read into Rust. Past this, libtorch starts to use its threads.
const HOST_LIMIT: usize = 1 << 15;

/// Rows and columns.
pub(crate) type Shape = [usize; 2];

/// The type of a matrix's elements: `f64` or `i64`.
pub(crate) trait Number:
    Element + Copy + Debug + Into<gradkiln_backend::tch::Scalar>
{
}

impl Number for f64 {}
impl Number for i64 {}

/// An immutable, row-major matrix with no autograd graph. A mask is a matrix of 0 and 1.
#[derive(Debug)]
pub(crate) struct Matrix<T = f64> {
    shape: Shape,
    cells: Cells<T>,
}

#[derive(Debug)]
enum Cells<T> {
    Host(Vec<T>),
    /// Of any real kind: it is widened to `T` when an operation needs that.
    Device(Tensor),
}

/// The sizes of a caller's tensor, which `what` names in an error.
pub(crate) fn sizes(tensor: &Tensor, what: &str) -> Result<Vec<usize>> {
    if !tensor.defined() {
        return Err(Error::BadInput(format!("the {what} are an undefined tensor")));
    }
    match tensor.f_kind()? {
        Kind::ComplexHalf | Kind::ComplexFloat | Kind::ComplexDouble => {
            Err(Error::BadInput(format!("the {what} are complex, but must be real")))
        }
        _ => Ok(tensor.size().into_iter().map(|size| size as usize).collect()),
    }
}

impl Matrix {
    /// The elements of `tensor`, whose [`sizes`] must multiply to those of `shape`.
    pub(crate) fn read(tensor: &Tensor, shape: Shape) -> Result<Self> {
        let len = shape[0] * shape[1];
        if len == 0 {
            return Ok(Self::host(shape, Vec::new()));
        }
        // Other devices, such as Apple's, have no `f64`.
        if !matches!(tensor.device(), Device::Cpu | Device::Cuda(_)) {
            return Self::read(&tensor.f_to_device(Device::Cpu)?, shape);
        }
        if len > HOST_LIMIT || tensor.device() != Device::Cpu || gpu::is_gpu(Device::Cpu) {
            return Ok(Self::device(shape, tensor.f_detach()?.f_reshape(signed(shape))?));
        }
        let cells = match tensor.f_kind()? {
            Kind::Float => copy::<f32>(tensor, len)?.into_iter().map(f64::from).collect(),
            Kind::Int64 => copy::<i64>(tensor, len)?.into_iter().map(|cell| cell as f64).collect(),
            Kind::Double => copy(tensor, len)?,
            _ => copy(&tensor.f_to_kind(Kind::Double)?, len)?,
        };
        Ok(Self::host(shape, cells))
    }

    /// All the elements of a caller's tensor, as one column.
    pub(crate) fn column(tensor: &Tensor, what: &str) -> Result<Self> {
        Self::read(tensor, [sizes(tensor, what)?.iter().product(), 1])
    }

    /// Two tensors of one shape, each as one column.
    pub(crate) fn columns(tensors: (&Tensor, &Tensor), what: [&str; 2]) -> Result<(Self, Self)> {
        let (first, second) = (sizes(tensors.0, what[0])?, sizes(tensors.1, what[1])?);
        if first != second {
            return Err(Error::BadInput(format!(
                "the {} have shape {first:?}, but the {} have shape {second:?}",
                what[0], what[1]
            )));
        }
        let shape = [first.iter().product(), 1];
        Ok((Self::read(tensors.0, shape)?, Self::read(tensors.1, shape)?))
    }

    /// One row that holds each column's index.
    pub(crate) fn column_indices(&self) -> Result<Self> {
        let width = self.width();
        Ok(match &self.cells {
            Cells::Host(_) => Self::host([1, width], (0..width).map(|at| at as f64).collect()),
            Cells::Device(tensor) => {
                let indices = Tensor::f_arange(width as i64, (Kind::Double, tensor.device()))?;
                Self::device([1, width], indices.f_unsqueeze(0)?)
            }
        })
    }

    /// The same whole numbers, as integers.
    pub(crate) fn into_integers(self) -> Matrix<i64> {
        let cells = match self.cells {
            Cells::Host(cells) => Cells::Host(cells.into_iter().map(|cell| cell as i64).collect()),
            Cells::Device(tensor) => Cells::Device(tensor),
        };
        Matrix { shape: self.shape, cells }
    }
}

impl<T: Number> Matrix<T> {
    pub(crate) fn scalar(value: T) -> Self {
        Self::host([1, 1], vec![value])
    }

    /// A copy that is safe to keep, since it shares no memory with a caller's tensor.
    pub(crate) fn into_owned(self) -> Result<Self> {
        let Cells::Device(tensor) = &self.cells else { return Ok(self) };
        let copy = tensor.f_to_device_(tensor.device(), tensor.f_kind()?, false, true)?;
        Ok(Self::device(self.shape, copy))
    }

    /// The inverse of [`to_cpu`](Self::to_cpu).
    pub(crate) fn from_saved(tensor: &Tensor) -> Result<Self> {
        let (rows, columns) = tensor.size2()?;
        let shape = [rows as usize, columns as usize];
        Ok(Self::host(shape, copy(tensor, shape[0] * shape[1])?))
    }

    pub(crate) fn shape(&self) -> Shape {
        self.shape
    }

    pub(crate) fn width(&self) -> usize {
        self.shape[1]
    }

    pub(crate) fn len(&self) -> usize {
        self.shape[0] * self.shape[1]
    }

    pub(crate) fn to_cpu(&self) -> Result<Tensor> {
        self.tensor_on(Device::Cpu)
    }

    /// The elements, row by row. This waits for the device.
    pub(crate) fn to_vec(&self) -> Result<Cow<'_, [T]>> {
        Ok(match &self.cells {
            Cells::Host(cells) => Cow::Borrowed(cells),
            Cells::Device(_) => Cow::Owned(copy(&self.to_cpu()?, self.len())?),
        })
    }

    pub(crate) fn to_array(&self) -> Result<Array2<T>> {
        let cells = self.to_vec()?;
        Ok(Array2::from_shape_fn(self.shape, |(row, column)| cells[row * self.width() + column]))
    }

    fn host(shape: Shape, cells: Vec<T>) -> Self {
        Self { shape, cells: Cells::Host(cells) }
    }

    fn device(shape: Shape, tensor: Tensor) -> Self {
        Self { shape, cells: Cells::Device(tensor) }
    }

    fn location(&self) -> Device {
        match &self.cells {
            Cells::Host(_) => Device::Cpu,
            Cells::Device(tensor) => tensor.device(),
        }
    }

    /// The elements as a tensor of `T`. A copy to a GPU is queued, not waited for.
    fn tensor_on(&self, device: Device) -> Result<Tensor> {
        let queued = device.is_cuda();
        Ok(match &self.cells {
            Cells::Host(cells) => match cells[..] {
                [only] => Tensor::f_full([1, 1], only, (T::KIND, device))?,
                _ => Tensor::f_from_slice(cells)?.f_reshape(signed(self.shape))?.f_to_device_(
                    device,
                    T::KIND,
                    queued,
                    false,
                )?,
            },
            Cells::Device(tensor) => tensor.f_to_device_(device, T::KIND, queued, false)?,
        })
    }

    /// Both operands as tensors on one device, which is the CPU only if both are there.
    fn tensors_with(&self, other: &Self) -> Result<(Tensor, Tensor)> {
        let device = match self.location() {
            Device::Cpu => other.location(),
            device => device,
        };
        Ok((self.tensor_on(device)?, other.tensor_on(device)?))
    }
}

impl<T: Clone> Clone for Matrix<T> {
    fn clone(&self) -> Self {
        let cells = match &self.cells {
            Cells::Host(cells) => Cells::Host(cells.clone()),
            Cells::Device(tensor) => Cells::Device(tensor.shallow_clone()),
        };
        Self { shape: self.shape, cells }
    }
}

fn signed(shape: Shape) -> [i64; 2] {
    shape.map(|size| size as i64)
}

fn copy<T: Element>(tensor: &Tensor, len: usize) -> Result<Vec<T>> {
    let mut cells = vec![T::ZERO; len];
    if len > 0 {
        tensor.f_copy_data(&mut cells, len)?;
    }
    Ok(cells)
}
