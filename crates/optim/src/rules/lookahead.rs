use super::parts::*;
use crate::error::at_least_one;
use crate::{AnyRule, Defaults};

/// Pulls an optimizer's weights back towards a slow copy now and then, as timm's `Lookahead`.
#[derive(Clone, Debug)]
pub struct Lookahead<T> {
    rule: T,
    alpha: f64,
    k: u64,
}

impl<T: Rule> Lookahead<T> {
    /// After every `k` updates, the slow copy moves `alpha` of the way to the weights, which go on from it.
    pub fn new(rule: T, alpha: f64, k: u64) -> Self {
        Self { rule, alpha, k }
    }
}

impl<T: Rule> TensorRule for Lookahead<T> {
    fn name(&self) -> String {
        let inner = self.rule.name();
        if inner.is_empty() { inner } else { format!("Lookahead<{inner}>") }
    }

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        Ok(initial_state(&self.rule, weight)?.into_iter().chain(zeros(weight, &["slow"])).collect())
    }

    update!(self, tick, weight, grad, [inner @ .., slow], {
        run_rule(&self.rule, tick, Operands::new(weight, grad, inner))?;
        if tick.count.is_multiple_of(self.k) {
            // As in timm, the copy is first made at the first of these updates.
            let slow =
                average(slow, weight, if tick.count == self.k { 0.0 } else { 1.0 - self.alpha });
            weight.copy_(slow);
        }
    });

    fn defaults(&self) -> Defaults {
        self.rule.defaults()
    }

    fn check(&self) -> Result<()> {
        self.rule.check().and(fraction("alpha", self.alpha)).and(at_least_one("k", self.k))
    }
}

impl<T: Rule> From<Lookahead<T>> for AnyRule {
    fn from(rule: Lookahead<T>) -> Self {
        Self::from_tensor_rule(rule)
    }
}
