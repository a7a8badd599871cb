//! What the rules share, and import as one.

pub(super) use gradkiln_backend::internal::Operands;
pub(super) use gradkiln_backend::{Kind, Tensor, options};

pub(super) use crate::error::{decays, fraction, non_negative, positive, require};
pub(super) use crate::rule::{initial_state, run_rule};
pub(super) use crate::{Fallback, Real, Result, Rule, Slot, Step, TensorRule, Tick};

/// The named state tensors of one weight.
pub(super) type Slots = Vec<(&'static str, Tensor)>;

/// Adam's step size, and what corrects the root of its average square.
pub(super) fn adam_factors(tick: &Tick, betas: [f64; 2]) -> Vec<f64> {
    let [first, second] = betas.map(|beta| tick.bias_correction(beta));
    vec![tick.lr / first, second.sqrt().recip()]
}

/// Moves the first two slots, the averages of the gradient and of its square, and returns them.
#[inline(always)]
pub(super) fn advance_moments<R: Real>(
    state: &mut [R],
    grad: R,
    [beta1, beta2]: [f64; 2],
) -> [R; 2] {
    state[0] = state[0].lerp(grad, 1.0 - beta1);
    state[1] = state[1] * beta2 + grad * grad * (1.0 - beta2);
    [state[0], state[1]]
}

/// What `rule` would subtract from a weight, without weight decay. It advances `state`.
pub(super) fn raw_update(
    rule: &impl Rule,
    tick: &Tick,
    grad: &Tensor,
    state: &[Tensor],
) -> Result<Tensor> {
    let from_zero = grad.f_zeros_like()?;
    run_rule(rule, &Tick { weight_decay: 0.0, ..*tick }, Operands::new(&from_zero, grad, state))?;
    Ok(from_zero.f_neg()?)
}

/// Zeroes `direction` where its sign is not the gradient's, and scales up the rest to compensate.
pub(super) fn mask_by_sign(direction: &Tensor, grad: &Tensor) -> Tensor {
    let mask = (direction * grad).gt(0.0).to_kind(grad.kind());
    direction * (&mask / mask.mean(None).clamp_min(1e-3))
}

/// [`Step::decay`] for a whole tensor.
pub(super) fn decay(tick: &Tick, weight: &mut Tensor, grad: &Tensor, decoupled: bool) -> Tensor {
    if decoupled {
        *weight *= tick.shrink();
        return grad.shallow_clone();
    }
    grad + &*weight * tick.weight_decay
}

/// One step of a moving average.
pub(super) fn average<'a>(mean: &'a mut Tensor, newest: &Tensor, beta: f64) -> &'a Tensor {
    // Beside a scalar weight, a `number` makes its results `f64`.
    drop(mean.lerp_(&newest.to_kind(mean.kind()), 1.0 - beta));
    mean
}

pub(super) fn root_mean_square(tensor: &Tensor) -> Tensor {
    tensor.norm() / (tensor.numel() as f64).sqrt()
}

pub(super) fn mean_along(tensor: &Tensor, axis: i64) -> Tensor {
    tensor.mean_dim(axis, true, None)
}

pub(super) fn zeros(weight: &Tensor, names: &[&'static str]) -> Slots {
    names.iter().map(|&name| (name, weight.zeros_like())).collect()
}

/// One number, on the weight's device so that reading it waits for nothing.
pub(super) fn number(weight: &Tensor, value: f64) -> Tensor {
    Tensor::full([0; 0], value, (Kind::Double, weight.device()))
}

/// `tensor` as a matrix with a row for each index of `axis`.
pub(super) fn unfold(tensor: &Tensor, axis: usize) -> Tensor {
    tensor.transpose(0, axis as i64).reshape([tensor.size()[axis], -1])
}

/// Applies `change` to that matrix.
pub(super) fn along(tensor: &Tensor, axis: usize, change: impl FnOnce(Tensor) -> Tensor) -> Tensor {
    let shape = tensor.transpose(0, axis as i64).size();
    change(unfold(tensor, axis)).reshape(shape).transpose(0, axis as i64)
}
