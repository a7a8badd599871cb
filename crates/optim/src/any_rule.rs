//! One type for every kind of rule.

use std::fmt;
use std::sync::Arc;

use gradkiln_backend::internal::{Operands, catch_panic, widened};
use gradkiln_backend::{Tensor, gpu};

use crate::rule::{initial_state, run_rule_unless};
use crate::rules::Lbfgs;
use crate::{Defaults, Fallback, Result, Rule, TensorRule, Tick};

/// Any [`Rule`], [`TensorRule`] or [`Lbfgs`], so that an optimizer can be chosen at run time.
#[derive(Clone)]
pub struct AnyRule {
    /// What saved state is checked against, unless it is empty.
    pub(crate) name: String,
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

/// What the optimizer needs of the rules that keep state for each parameter.
pub(crate) trait PerParameter: Send + Sync {
    fn defaults(&self) -> Defaults;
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
    /// Wraps a whole-tensor rule of your own. Every other rule converts with `into`.
    pub fn from_tensor_rule<T: TensorRule>(rule: T) -> Self {
        Self { name: rule.name(), kind: Kind::PerParameter(Arc::new(WholeTensor(rule))) }
    }

    /// The rate and weight decay that the rule uses when none is given.
    pub fn defaults(&self) -> Defaults {
        match &self.kind {
            Kind::PerParameter(rule) => rule.defaults(),
            Kind::Lbfgs(_) => Defaults::lr(1.0),
        }
    }

    /// Whether it hands some tensors to a second rule, as Muon does.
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

impl<T: Rule> From<T> for AnyRule {
    fn from(rule: T) -> Self {
        Self { name: rule.name(), kind: Kind::PerParameter(Arc::new(ElementWise(rule))) }
    }
}

impl From<Lbfgs> for AnyRule {
    fn from(lbfgs: Lbfgs) -> Self {
        Self { name: "Lbfgs".into(), kind: Kind::Lbfgs(lbfgs) }
    }
}

impl fmt::Debug for AnyRule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(if self.name.is_empty() { "an unnamed rule" } else { &self.name })
    }
}

struct ElementWise<T>(T);

impl<T: Rule> PerParameter for ElementWise<T> {
    fn defaults(&self) -> Defaults {
        self.0.defaults()
    }

    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>> {
        initial_state(&self.0, weight)
    }

    fn update(&self, tick: &Tick, targets: &mut [Target], skip: Option<&Tensor>) -> Result<()> {
        let operands =
            targets.iter().map(|target| Operands::new(target.weight, &target.grad, target.state));
        run_rule_unless(&self.0, tick, &operands.collect::<Vec<_>>(), skip)
    }
}

struct WholeTensor<T>(T);

impl<T: TensorRule> PerParameter for WholeTensor<T> {
    fn defaults(&self) -> Defaults {
        self.0.defaults()
    }

    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>> {
        let weight = widened(weight)?;
        catch_panic(|| self.0.initial_state(&weight))?
    }

    fn update(&self, tick: &Tick, targets: &mut [Target], skip: Option<&Tensor>) -> Result<()> {
        for target in targets {
            let (mut weight, grad) = (widened(target.weight)?, widened(&target.grad)?);
            let written = std::iter::once(&weight).chain(&*target.state);
            let before = skip.map(|_| catch_panic(|| Vec::from_iter(written.map(Tensor::copy))));
            catch_panic(|| self.0.update(tick, &mut weight, &grad, target.state))??;
            if let Some((skip, before)) = skip.zip(before.transpose()?) {
                let written = std::iter::once(&mut weight).chain(&mut *target.state);
                written
                    .zip(&before)
                    .try_for_each(|(now, before)| gpu::undo_if(skip, now, before))?;
            }
            // libtorch skips this when both are one tensor.
            target.weight.shallow_clone().f_copy_(&weight)?;
        }
        Ok(())
    }

    fn max_grad_norm(&self) -> Option<f64> {
        self.0.max_grad_norm()
    }

    fn fallback(&self) -> Option<Fallback> {
        self.0.fallback()
    }
}
