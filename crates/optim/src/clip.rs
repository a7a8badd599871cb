//! Gradient clipping.

use gradkiln_backend::internal::{norms, upcast_half};
use gradkiln_backend::{GradMode, Param, Tensor, gpu};

use crate::Result;
use crate::error::positive;

/// Scales the gradients down so that their total Euclidean norm is at most `max_norm`.
///
/// Returns the norm from before, on the device, as `torch.nn.utils.clip_grad_norm_` does.
pub fn clip_grad_norm<'a>(
    params: impl IntoIterator<Item = &'a Param>,
    max_norm: f64,
) -> Result<Tensor> {
    positive("max_grad_norm", max_norm)?;
    let _no_grad = GradMode::set(false);
    let grads: Vec<_> = params.into_iter().filter_map(Param::grad).collect();
    let norm = total_norm(&grads)?;
    let scale =
        norm.f_add_scalar(1e-6)?.f_reciprocal()?.f_mul_scalar(max_norm)?.f_clamp_max(1.0)?;
    gpu::scale_all(&grads, &scale)?;
    Ok(norm)
}

/// Limits every element of the gradients to `-max_value..=max_value`.
pub fn clip_grad_value<'a>(
    params: impl IntoIterator<Item = &'a Param>,
    max_value: f64,
) -> Result<()> {
    positive("max_grad_value", max_value)?;
    let _no_grad = GradMode::set(false);
    for mut grad in params.into_iter().filter_map(Param::grad) {
        drop(grad.f_clamp_(-max_value, max_value)?);
    }
    Ok(())
}

pub(crate) fn total_norm(grads: &[Tensor]) -> Result<Tensor> {
    if grads.is_empty() {
        return Ok(Tensor::from(0.0_f32));
    }
    let grads = grads.iter().map(upcast_half).collect::<Result<Vec<_>, _>>()?;
    Ok(Tensor::f_stack(&norms(&grads)?, 0)?.f_norm()?)
}
