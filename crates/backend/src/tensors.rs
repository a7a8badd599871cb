//! Tensor operations that `tch` lacks.

use std::borrow::{Borrow, Cow};
use std::slice;

use ndarray::{ArrayBase, Data, Dimension};
use tch::kind::Element;

use crate::shim::{self, Unary};
use crate::{Device, Error, GradMode, Kind, Result, Tensor, gpu};

/// Makes an `f32` CPU tensor by writing its zeroed, row-major memory in place.
pub fn float_tensor(shape: &[i64], fill: impl FnOnce(&mut [f32])) -> Result<Tensor> {
    let tensor = Tensor::f_empty(shape, (Kind::Float, Device::Cpu))?;
    if let Some(memory) = shim::dense_floats(&tensor, &tensor)? {
        #[allow(unsafe_code)]
        // SAFETY: the tensor is new, so nothing else sees its memory, which is initialised first.
        fill(unsafe {
            memory.cast::<f32>().write_bytes(0, memory.len());
            &mut *memory
        });
    }
    Ok(tensor)
}

/// A copy of an `[N, C, H, W]` tensor whose channels are adjacent in memory.
///
/// Convolutions with such a weight are faster, and keep their outputs in that layout.
pub fn channels_last(tensor: &Tensor) -> Result<Tensor> {
    let (count, channels, height, width) = tensor.size4()?;
    // Explicit strides, as `contiguous` leaves those of a single channel ambiguous.
    let strides = [height * width * channels, 1, width * channels, channels];
    let mut copy = Tensor::f_empty_strided(
        [count, channels, height, width],
        strides,
        (tensor.f_kind()?, tensor.device()),
    )?;
    copy.f_copy_(tensor)?;
    Ok(copy)
}

/// The Euclidean norm of each tensor, on its device, from one multi-tensor call.
pub fn norms(tensors: &[impl Borrow<Tensor>]) -> Result<Vec<Tensor>> {
    let _no_grad = GradMode::set(false);
    shim::foreach_unary(Unary::Norm, tensors)
}

/// Replaces the gradient of `tensor`. With `None` it has none, and optimizers skip it.
pub fn set_grad(tensor: &Tensor, grad: Option<&Tensor>) -> Result<()> {
    if let Some(grad) = grad {
        let describe =
            |tensor: &Tensor| Ok::<_, Error>((tensor.f_kind()?, tensor.size(), tensor.device()));
        let (expected, found) = (describe(tensor)?, describe(grad)?);
        if expected != found {
            return Err(Error::BadArgument(format!(
                "the gradient is {found:?}, but its tensor is {expected:?}"
            )));
        }
    }
    shim::set_grad(tensor, grad)
}

/// An `f32` copy of a half-precision tensor. Any other is returned as it is, sharing its memory.
pub fn upcast_half(tensor: &Tensor) -> Result<Tensor> {
    match tensor.f_kind()? {
        Kind::Half | Kind::BFloat16 => Ok(tensor.f_to_kind(Kind::Float)?),
        _ => Ok(tensor.shallow_clone()),
    }
}

/// The value of a one-element tensor, unless reading it would wait for a device.
pub fn value_if_on_host(tensor: &Tensor) -> Result<Option<f64>> {
    let is_ready = gpu::is_host(tensor.device());
    if is_ready && tensor.numel() != 1 {
        return Err(Error::BadArgument(format!(
            "{:?} is not the shape of one number",
            tensor.size()
        )));
    }
    is_ready.then(|| Ok(shim::read_doubles(tensor, 1)?[0])).transpose()
}

/// The elements in row-major order, whatever the tensor's layout and device.
pub fn tensor_bytes(tensor: &Tensor) -> Result<Vec<u8>> {
    let mut bytes = vec![0; tensor.numel() * tensor.f_kind()?.elt_size_in_bytes()];
    tensor.f_copy_data_u8(&mut bytes, tensor.numel())?;
    Ok(bytes)
}

/// As [`tensor_bytes`], with no copy where the tensor's memory is just that.
pub(crate) fn dense_bytes(tensor: &Tensor) -> Result<Cow<'_, [u8]>> {
    let len = tensor.numel() * tensor.f_kind()?.elt_size_in_bytes();
    let is_dense = tensor.device() == Device::Cpu && !tensor.is_sparse() && !tensor.is_mkldnn();
    if len == 0 || !is_dense || !tensor.is_contiguous() || tensor.f_is_neg()? {
        return tensor_bytes(tensor).map(Cow::Owned);
    }
    #[allow(unsafe_code)]
    // SAFETY: these are the tensor's bytes, which no caller writes while it holds them.
    Ok(Cow::Borrowed(unsafe { slice::from_raw_parts(tensor.data_ptr().cast(), len) }))
}

/// Makes a CPU tensor by writing its zeroed, row-major memory in place.
pub(crate) fn tensor_of_bytes(
    shape: &[i64],
    kind: Kind,
    fill: impl FnOnce(&mut [u8]),
) -> Result<Tensor> {
    let tensor = Tensor::f_zeros(shape, (kind, Device::Cpu))?;
    let len = tensor.numel() * kind.elt_size_in_bytes();
    if len > 0 {
        #[allow(unsafe_code)]
        // SAFETY: the tensor is new and dense, so nothing else sees these bytes.
        fill(unsafe { slice::from_raw_parts_mut(tensor.data_ptr().cast(), len) });
    }
    Ok(tensor)
}

/// A CPU tensor with the shape and elements of `array`. `tch` alone takes only row-major arrays.
pub fn tensor_from_array(
    array: &ArrayBase<impl Data<Elem: Element>, impl Dimension>,
) -> Result<Tensor> {
    Ok(Tensor::try_from(&array.as_standard_layout())?)
}
