//! One type for every kind of update rule.

use std::fmt;
use std::sync::Arc;

use gradkiln_backend::Tensor;

use crate::lbfgs::Lbfgs;
use crate::{Defaults, Result, Tick};

/// Any [`Rule`](crate::Rule), [`TensorRule`](crate::TensorRule) or [`Lbfgs`], so that an optimizer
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

    fn max_grad_norm(&self) -> Option<f64> {
        None
    }

    fn fallback(&self) -> Option<Fallback> {
        None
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

/// A second optimizer, for the tensors that a [`TensorRule`](crate::TensorRule) does not suit and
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
