//! Cautious updates (Liang and others, 2024), as timm's `caution=True`.

use gradkiln_backend::Tensor;
use gradkiln_backend::internal::Operands;

use super::Adan;
use crate::rule::{initial_state, run_rule};
use crate::{AnyRule, Defaults, Result, Rule, TensorRule, Tick};

/// Takes only the elements of an optimizer's step that agree in sign with the gradient.
///
/// Weight decay is always decoupled. The step must not depend on the weight otherwise.
#[derive(Clone, Debug)]
pub struct Cautious<T>(pub T);

impl<T: Rule> TensorRule for Cautious<T> {
    fn name(&self) -> String {
        let inner = self.0.name();
        if inner.is_empty() { inner } else { format!("Cautious<{inner}>") }
    }

    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>> {
        initial_state(&self.0, weight)
    }

    fn update(
        &self,
        tick: &Tick,
        weight: &mut Tensor,
        grad: &Tensor,
        state: &mut [Tensor],
    ) -> Result<()> {
        let update = raw_update(&self.0, tick, grad, state)?;
        *weight *= tick.shrink();
        *weight -= mask_by_sign(&update, grad);
        Ok(())
    }

    fn defaults(&self) -> Defaults {
        self.0.defaults()
    }

    fn check(&self) -> Result<()> {
        self.0.check()
    }
}

impl<T: Rule> From<Cautious<T>> for AnyRule {
    fn from(rule: Cautious<T>) -> Self {
        Self::from_tensor_rule(rule)
    }
}

/// timm's cautious Adan, which masks the average gradient and leaves the rest of the step.
#[derive(Clone, Debug)]
pub struct CautiousAdan(pub Adan);

impl TensorRule for CautiousAdan {
    name_and_defaults!("CautiousAdan", lr = 1e-3);

    fn initial_state(&self, weight: &Tensor) -> Result<Vec<(&'static str, Tensor)>> {
        initial_state(&self.0, weight)
    }

    fn update(
        &self,
        tick: &Tick,
        weight: &mut Tensor,
        grad: &Tensor,
        state: &mut [Tensor],
    ) -> Result<()> {
        run_rule(&self.0, tick, Operands::new(weight, grad, state))?;
        let [of_mean, _, unbias, _, decay_after, ..] = self.0.factors(tick)[..] else {
            return Ok(());
        };
        let (mean, square) = (&state[0], &state[1]);
        // The step took all of the mean, so this adds what the mask changes.
        *weight -= (mask_by_sign(mean, grad) - mean) * (of_mean / decay_after)
            / (square.sqrt() * unbias + self.0.eps);
        Ok(())
    }

    fn check(&self) -> Result<()> {
        self.0.check()
    }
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
