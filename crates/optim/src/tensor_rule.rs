//! Update rules that need a whole tensor.

use gradkiln_backend::Tensor;

use crate::{AnyRule, Defaults, Result, Tick};

/// An optimizer that looks at a whole tensor, for a norm or a matrix product.
///
/// Its methods run without recording gradients, and a panic of `tch` in them becomes an error.
/// Half-precision weights and gradients arrive as `f32`. [`AnyRule::from_tensor_rule`] wraps one.
pub trait TensorRule: Send + Sync + 'static {
    /// The named tensors that `weight` starts with, in the order of `update`'s `state`.
    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>>;

    /// Updates `weight` and `state` in place, and applies the weight decay.
    fn update(
        &self,
        tick: &Tick,
        weight: &mut Tensor,
        grad: &Tensor,
        state: &mut [Tensor],
    ) -> Result<()>;

    /// A name that saved state is checked against, so it must never change. Without one, only
    /// the names and shapes of the state's tensors are checked.
    fn name(&self) -> String {
        String::new()
    }

    /// The rate and weight decay to use when none is given.
    fn defaults(&self) -> Defaults {
        Defaults::lr(1e-3)
    }

    /// Refuses options that are out of range, with [`Error::setting`](crate::Error::setting).
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The most that the norm of all the optimizer's gradients may be when `update` gets them.
    fn max_grad_norm(&self) -> Option<f64> {
        None
    }

    /// Where to send the tensors that this rule cannot or should not update.
    fn fallback(&self) -> Option<Fallback> {
        None
    }
}

/// A second rule, for the tensors that a [`TensorRule`] does not suit and for groups marked
/// [`use_fallback`](crate::groups::Group::use_fallback).
#[derive(Clone, Debug)]
pub struct Fallback {
    pub(crate) rule: AnyRule,
    pub(crate) lr_scale: f64,
    pub(crate) is_needed: fn(&[i64]) -> bool,
}

impl Fallback {
    /// `rule` at `lr_scale` times the rate, for the shapes that `is_needed` picks.
    pub fn new(rule: impl Into<AnyRule>, lr_scale: f64, is_needed: fn(&[i64]) -> bool) -> Self {
        Self { rule: rule.into(), lr_scale, is_needed }
    }
}
