//! One type for every kind of update rule.

use std::fmt;
use std::sync::Arc;

use gradkiln_backend::Tensor;

use crate::lbfgs::Lbfgs;
use crate::{Defaults, Result, Tick};

/// Any [`Rule`](crate::Rule), [`TensorRule`] or [`Lbfgs`], so that an optimizer
/// can be chosen at run time.
#[derive(Clone)]
pub struct AnyRule {
    /// What saved state is checked against, unless it is empty.
    pub(crate) name: String,
    defaults: Defaults,
    pub(crate) kind: Kind,
}

#[derive(Clone)]
pub(crate) enum Kind {
    PerParameter(Arc<dyn PerParameter>),
    Lbfgs(Lbfgs),
}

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

    /// The learning rate and weight decay to use when none is given.
    fn defaults(&self) -> Defaults {
        Defaults::lr(1e-3)
    }

    /// Refuses options that are out of range, with [`Error::setting`](crate::Error::setting).
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// The total norm to which all the optimizer's gradients are clipped before `update`.
    fn max_grad_norm(&self) -> Option<f64> {
        None
    }

    /// Where to send the tensors that it cannot or should not update.
    fn fallback(&self) -> Option<Fallback> {
        None
    }

    /// Runs at the end of each step on all of its weights and their states, for what they have in common.
    fn pool(&self, _members: &mut [(Tensor, &mut [Tensor])]) {}

    /// The weight to validate and to keep, if that is not the one whose gradient is taken.
    fn averaged_weight(&self, _weight: &Tensor, _state: &[Tensor]) -> Option<Tensor> {
        None
    }

    /// Above 0, the first state tensor gets an estimate of the Hessian's diagonal before each
    /// update, from this many random vectors.
    fn hessian_samples(&self) -> u64 {
        0
    }
}

/// A parameter with its gradient and state.
pub(crate) struct Target<'a> {
    pub(crate) weight: &'a Tensor,
    pub(crate) grad: Tensor,
    pub(crate) state: &'a mut [Tensor],
}

/// A `Rule` or a `TensorRule` without its type. Both keep state for each parameter.
pub(crate) trait PerParameter: Send + Sync {
    fn check(&self) -> Result<()>;
    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>>;

    /// Changes nothing if the number in `skip` is not zero, and does not wait to read it.
    fn update(&self, tick: &Tick, targets: &mut [Target], skip: Option<&Tensor>) -> Result<()>;

    /// For what only such a rule can have.
    fn whole(&self) -> Option<&dyn TensorRule> {
        None
    }

    fn max_grad_norm(&self) -> Option<f64> {
        self.whole()?.max_grad_norm()
    }

    fn fallback(&self) -> Option<Fallback> {
        self.whole()?.fallback()
    }

    fn hessian_samples(&self) -> u64 {
        self.whole().map_or(0, TensorRule::hessian_samples)
    }
}

impl AnyRule {
    pub(crate) fn new(name: String, defaults: Defaults, rule: impl PerParameter + 'static) -> Self {
        Self { name, defaults, kind: Kind::PerParameter(Arc::new(rule)) }
    }

    /// The learning rate and weight decay to use when none is given.
    pub fn defaults(&self) -> Defaults {
        self.defaults
    }

    /// Whether it hands some tensors to a second optimizer, as Muon does.
    #[doc(hidden)]
    pub fn has_fallback(&self) -> bool {
        matches!(&self.kind, Kind::PerParameter(rule) if rule.fallback().is_some())
    }

    pub(crate) fn check(&self) -> Result<()> {
        match &self.kind {
            Kind::PerParameter(rule) => rule.check(),
            Kind::Lbfgs(lbfgs) => lbfgs.check(),
        }
    }
}

impl From<Lbfgs> for AnyRule {
    fn from(lbfgs: Lbfgs) -> Self {
        Self { name: "Lbfgs".into(), defaults: Defaults::lr(1.0), kind: Kind::Lbfgs(lbfgs) }
    }
}

impl fmt::Debug for AnyRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.name.is_empty() { "an unnamed optimizer" } else { &self.name })
    }
}

/// A second optimizer, for the tensors that a [`TensorRule`] does not suit and
/// for groups marked [`use_fallback`](crate::groups::Group::use_fallback).
#[derive(Clone, Debug)]
pub struct Fallback {
    pub(crate) rule: AnyRule,
    pub(crate) lr_scale: f64,
    pub(crate) is_needed: fn(&[i64]) -> bool,
}

impl Fallback {
    /// `rule` at `lr_scale` times the learning rate, for the shapes that `is_needed` picks.
    pub fn new(rule: impl Into<AnyRule>, lr_scale: f64, is_needed: fn(&[i64]) -> bool) -> Self {
        Self { rule: rule.into(), lr_scale, is_needed }
    }
}
