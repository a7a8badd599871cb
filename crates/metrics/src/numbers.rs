//! The numbers that metrics compute with: an `ndarray` array, or a tensor.
//!
//! A libtorch call costs microseconds before it does any work, which is more than all the work on a
//! small batch. So a small CPU tensor is copied to an array once, and any other stays on its device.
//! A metric gives its formula for both. Only [`Numbers::to_array`] synchronizes with a device.

use std::borrow::Cow;

use gradkiln_backend::internal::{read_doubles, tensor_from_array};
use gradkiln_backend::ndarray::{Array1, Array2, Axis};
use gradkiln_backend::tch::kind::Element;
use gradkiln_backend::tch::{Scalar, TchError};
use gradkiln_backend::{Device, Kind, Tensor, gpu};

use crate::{Error, Result};

/// The most elements that are copied to an array. Past this, libtorch starts to use its threads.
const ARRAY_LIMIT: usize = 1 << 15;

/// Rows and columns.
pub(crate) type Shape = [usize; 2];

pub(crate) type TensorResult = Result<Tensor, TchError>;

/// Row-major `f64` or `i64` with two axes, and no autograd graph. A mask holds 0 and 1.
#[derive(Debug)]
pub(crate) enum Numbers<T = f64> {
    Array(Array2<T>),
    /// Of any real kind, until [`Numbers::to_tensor`] converts it to `T`. It is never written.
    Tensor(Tensor),
}

/// Several [`Numbers`] in one form.
pub(crate) enum Operands<'a, const N: usize> {
    Arrays([&'a Array2<f64>; N]),
    /// Of `f64`, and on one device.
    Tensors([Tensor; N]),
}

impl<'a, const N: usize> Operands<'a, N> {
    /// Arrays if all are, and otherwise tensors.
    #[inline]
    pub(crate) fn of(numbers: [&'a Numbers; N]) -> Result<Self> {
        let Some(device) = common_device(numbers) else {
            return Ok(Self::Arrays(numbers.map(|it| it.as_array().expect("none is a tensor"))));
        };
        let tensors: Vec<_> =
            numbers.iter().map(|it| it.to_tensor(device)).collect::<Result<_>>()?;
        Ok(Self::Tensors(tensors.try_into().expect("there are N")))
    }
}

/// `None` if all are arrays, and the CPU only if none is on a GPU.
pub(crate) fn common_device<'a, T: 'a>(
    numbers: impl IntoIterator<Item = &'a Numbers<T>>,
) -> Option<Device> {
    let devices = numbers.into_iter().filter_map(|numbers| match numbers {
        Numbers::Array(_) => None,
        Numbers::Tensor(tensor) => Some(tensor.device()),
    });
    devices.min_by_key(|&device| device == Device::Cpu)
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

/// As [`f64::max`], but NaN wins, as it does in libtorch.
pub(crate) fn maximum(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}

impl Numbers {
    /// The elements of `tensor`, whose [`sizes`] must multiply to those of `shape`.
    pub(crate) fn read(tensor: &Tensor, shape: Shape) -> Result<Self> {
        let (len, device) = (shape[0] * shape[1], tensor.device());
        if len == 0 {
            return Ok(Self::from_vec(shape, Vec::new()));
        }
        // Other devices, such as Apple's, have no `f64`.
        if !matches!(device, Device::Cpu | Device::Cuda(_)) {
            return Self::read(&tensor.f_to_device(Device::Cpu)?, shape);
        }
        if len > ARRAY_LIMIT || !gpu::is_host(device) {
            return Ok(Self::Tensor(tensor.f_detach()?.f_reshape(shape.map(|size| size as i64))?));
        }
        Ok(Self::from_vec(shape, read_doubles(tensor, len)?))
    }

    /// All the elements of a caller's tensor, as one column.
    pub(crate) fn column(tensor: &Tensor) -> Result<Self> {
        Self::read(tensor, [sizes(tensor, "values")?.iter().product(), 1])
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

    /// A function of each element, given for a number and for a tensor.
    pub(crate) fn map(
        &self,
        on_number: impl Fn(f64) -> f64,
        on_tensor: impl FnOnce(&Tensor) -> TensorResult,
    ) -> Result<Self> {
        Ok(match self {
            Self::Array(array) => Self::Array(array.mapv(on_number)),
            Self::Tensor(tensor) => Self::Tensor(on_tensor(&tensor.f_to_kind(Kind::Double)?)?),
        })
    }

    /// As [`map`](Self::map), for pairs of elements. Both must have one shape.
    pub(crate) fn zip_map(
        &self,
        other: &Self,
        on_numbers: impl Fn(f64, f64) -> f64,
        on_tensors: impl FnOnce(&Tensor, &Tensor) -> TensorResult,
    ) -> Result<Self> {
        Ok(match Operands::of([self, other])? {
            Operands::Arrays([a, b]) => {
                let pairs = elements(a).iter().zip(elements(b));
                Self::from_vec(a.dim().into(), pairs.map(|(&a, &b)| on_numbers(a, b)).collect())
            }
            Operands::Tensors([a, b]) => Self::Tensor(on_tensors(&a, &b)?),
        })
    }

    /// The sum of all elements, with the shape `[1, 1]`.
    pub(crate) fn sum(&self) -> Result<Self> {
        Ok(match self {
            // In order, unlike `ndarray`'s own sum, whose rounding may change with its version.
            Self::Array(array) => {
                Self::scalar(elements(array).iter().fold(0.0, |sum, value| sum + value))
            }
            Self::Tensor(all) => {
                Self::Tensor(all.f_sum_dim_intlist(&[0_i64, 1][..], true, Kind::Double)?)
            }
        })
    }

    /// The same whole numbers, as integers.
    pub(crate) fn into_integers(self) -> Numbers<i64> {
        match self {
            Self::Array(array) => Numbers::Array(array.mapv(|value| value as i64)),
            Self::Tensor(tensor) => Numbers::Tensor(tensor),
        }
    }

    /// Each element where `mask` is not 0, and `fill` elsewhere, even in place of a NaN.
    pub(crate) fn masked(&self, mask: &Self, fill: f64) -> Result<Self> {
        self.zip_map(
            mask,
            |value, mask| if mask == 0.0 { fill } else { value },
            |values, mask| values.f_masked_fill(&mask.f_logical_not()?, fill),
        )
    }
}

impl<T: Element + Copy + Into<Scalar>> Numbers<T> {
    #[inline]
    pub(crate) fn scalar(value: T) -> Self {
        Self::from_vec([1, 1], vec![value])
    }

    /// From the elements of `shape`, row by row.
    #[inline]
    pub(crate) fn from_vec(shape: Shape, values: Vec<T>) -> Self {
        Self::Array(if shape == [values.len(), 1] {
            // Checking a shape costs more than a small column's arithmetic.
            Array1::from_vec(values).insert_axis(Axis(1))
        } else {
            Array2::from_shape_vec(shape, values).expect("the values fill the shape")
        })
    }

    /// An array from a tensor of `T` with two axes, on the CPU.
    pub(crate) fn from_saved(tensor: &Tensor) -> Result<Self> {
        read_array(tensor).map(Self::Array)
    }

    /// A copy that is safe to keep, since it shares no memory with a caller's tensor.
    pub(crate) fn into_owned(self) -> Result<Self> {
        let Self::Tensor(tensor) = &self else { return Ok(self) };
        Ok(Self::Tensor(tensor.f_to_device_(tensor.device(), tensor.f_kind()?, false, true)?))
    }

    /// Replaces each element by a function of it and that of `other`, which has the same shape.
    pub(crate) fn combine(
        &mut self,
        other: &Self,
        on_numbers: impl Fn(T, T) -> T,
        on_tensors: impl FnOnce(&Tensor, &Tensor) -> TensorResult,
    ) -> Result<()> {
        if let (Self::Array(ours), Self::Array(theirs)) = (&mut *self, other) {
            let ours = ours.as_slice_mut().expect("numbers are row-major");
            for (ours, &theirs) in ours.iter_mut().zip(elements(theirs)) {
                *ours = on_numbers(*ours, theirs);
            }
        } else if let Some(device) = common_device([&*self, other]) {
            *self = Self::Tensor(on_tensors(&self.to_tensor(device)?, &other.to_tensor(device)?)?);
        }
        Ok(())
    }

    pub(crate) fn shape(&self) -> Shape {
        match self {
            Self::Array(array) => array.dim().into(),
            Self::Tensor(tensor) => {
                let size = tensor.size();
                [size[0] as usize, size[1] as usize]
            }
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.shape().iter().product()
    }

    pub(crate) fn as_array(&self) -> Option<&Array2<T>> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }

    /// This synchronizes with the device.
    pub(crate) fn to_array(&self) -> Result<Cow<'_, Array2<T>>> {
        match self {
            Self::Array(array) => Ok(Cow::Borrowed(array)),
            Self::Tensor(_) => read_array(&self.to_cpu()?).map(Cow::Owned),
        }
    }

    pub(crate) fn to_cpu(&self) -> Result<Tensor> {
        self.to_tensor(Device::Cpu)
    }

    /// A tensor of `T`. A copy to a GPU is non-blocking.
    pub(crate) fn to_tensor(&self, device: Device) -> Result<Tensor> {
        let convert = |it: &Tensor| it.f_to_device_(device, T::KIND, device.is_cuda(), false);
        Ok(match self {
            Self::Array(array) if array.len() == 1 => {
                Tensor::f_full([1, 1], array[[0, 0]], (T::KIND, device))?
            }
            Self::Array(array) => convert(&tensor_from_array(array)?)?,
            Self::Tensor(tensor) => convert(tensor)?,
        })
    }
}

impl<T: Clone> Clone for Numbers<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Array(array) => Self::Array(array.clone()),
            Self::Tensor(tensor) => Self::Tensor(tensor.shallow_clone()),
        }
    }
}

/// Iterating over a slice costs less than over an array, which counts for a small batch.
fn elements<T>(array: &Array2<T>) -> &[T] {
    array.as_slice().expect("numbers are row-major")
}

fn read_array<T: Element>(tensor: &Tensor) -> Result<Array2<T>> {
    let (rows, columns) = tensor.size2()?;
    let mut values = vec![T::ZERO; tensor.numel()];
    if !values.is_empty() {
        tensor.f_copy_data(&mut values, tensor.numel())?;
    }
    let array = Array2::from_shape_vec([rows as usize, columns as usize], values);
    array.map_err(|error| Error::BadState(format!("a tensor has a bad shape: {error}")))
}
