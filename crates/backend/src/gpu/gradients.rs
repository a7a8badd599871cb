//! Work on gradients whose outcome stays on their device.

use crate::{GradMode, Result, Tensor, shim};

/// Multiplies tensors on one device by the number in `factor`, in one multi-tensor call.
pub fn scale_all(tensors: &[Tensor], factor: &Tensor) -> Result<()> {
    let _no_grad = GradMode::set(false);
    if tensors.is_empty() { Ok(()) } else { shim::foreach_scale(tensors, factor) }
}

/// Multiplies `grads` by `factor`, and sets `overflowed` to 1 if any was infinite or NaN.
/// Both hold one `f32`.
pub fn unscale_all(grads: &[Tensor], factor: &Tensor, overflowed: &Tensor) -> Result<()> {
    let _no_grad = GradMode::set(false);
    let alike = |a: &Tensor, b: &Tensor| a.f_kind().ok() == b.f_kind().ok();
    grads.chunk_by(alike).try_for_each(|list| shim::foreach_unscale(list, overflowed, factor))
}

/// Puts `before` back into `tensor` if the one number in `flag` is not zero.
pub fn restore_if(flag: &Tensor, tensor: &mut Tensor, before: &Tensor) -> Result<()> {
    let is_undone = flag.f_reshape([0; 0])?.f_ne(0.0)?.f_to_device(tensor.device())?;
    let kept = before.f_where_self(&is_undone, tensor)?;
    Ok(tensor.f_copy_(&kept)?)
}
