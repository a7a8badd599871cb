//! Cautious updates (Liang and others, 2024), as timm's `caution=True`.

use super::Adan;
use super::parts::*;
use crate::{AnyRule, Defaults};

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

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        initial_state(&self.0, weight)
    }

    update!(self, tick, weight, grad, state, {
        let update = raw_update(&self.0, tick, grad, state)?;
        *weight *= tick.shrink();
        *weight -= mask_by_sign(&update, grad);
    });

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

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        initial_state(&self.0, weight)
    }

    update!(self, tick, weight, grad, state, {
        run_rule(&self.0, tick, Operands::new(weight, grad, state))?;
        let [of_mean, _, unbias, _, decay_after, ..] = self.0.factors(tick)[..] else {
            return Ok(());
        };
        let (mean, square) = (&state[0], &state[1]);
        // The step took all of the mean, so this adds what the mask changes.
        *weight -= (mask_by_sign(mean, grad) - mean) * (of_mean / decay_after)
            / (square.sqrt() * unbias + self.0.eps);
    });

    fn check(&self) -> Result<()> {
        self.0.check()
    }
}
