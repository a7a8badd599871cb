//! Work on gradients whose outcome stays on their device.
#![allow(unsafe_code)]

use crate::shim::{Failure, Handle, check, handles};
use crate::{GradMode, Result, Tensor};

unsafe extern "C" {
    fn gradkiln_foreach_scale(list: *const Handle, len: usize, by: Handle) -> Failure;
    fn gradkiln_foreach_unscale(
        list: *const Handle,
        len: usize,
        flag: Handle,
        by: Handle,
    ) -> Failure;
}

/// Multiplies tensors on one device by the number in `factor`, in one multi-tensor call.
pub fn scale_all(tensors: &[Tensor], factor: &Tensor) -> Result<()> {
    let _no_grad = GradMode::set(false);
    if tensors.is_empty() {
        return Ok(());
    }
    let list = handles(tensors);
    // SAFETY: the handles are live, and the list holds `list.len()` of them.
    check(unsafe { gradkiln_foreach_scale(list.as_ptr(), list.len(), factor.as_ptr()) })
}

/// Multiplies `grads` by `factor`, and sets `overflowed` to 1 if any was infinite or NaN.
/// Both hold one `f32`.
pub fn unscale_all(grads: &[Tensor], factor: &Tensor, overflowed: &Tensor) -> Result<()> {
    let _no_grad = GradMode::set(false);
    let alike = |a: &Tensor, b: &Tensor| a.f_kind().ok() == b.f_kind().ok();
    let (overflowed, factor) = (overflowed.as_ptr(), factor.as_ptr());
    grads.chunk_by(alike).map(handles).try_for_each(|list| {
        // SAFETY: the handles are live, and the list holds `list.len()` of them.
        check(unsafe { gradkiln_foreach_unscale(list.as_ptr(), list.len(), overflowed, factor) })
    })
}

/// Puts `before` back into `tensor` if the one number in `flag` is not zero.
pub fn restore_if(flag: &Tensor, tensor: &mut Tensor, before: &Tensor) -> Result<()> {
    let is_undone = flag.f_reshape([0; 0])?.f_ne(0.0)?.f_to_device(tensor.device())?;
    let kept = before.f_where_self(&is_undone, tensor)?;
    Ok(tensor.f_copy_(&kept)?)
}
