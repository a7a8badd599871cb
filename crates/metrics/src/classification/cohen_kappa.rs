use gradkiln_backend::Tensor;

use super::agreement::Agreement;
use super::outcomes::{OutcomeCounter, OutcomeState};
use crate::{Metric, Problem, Result};

/// Cohen's kappa, unweighted: the agreement of labels and decisions beyond chance.
///
/// It is NaN when both are always the same class. A multi-label problem is pooled into one
/// binary problem.
#[derive(Clone, Copy, Debug, Default)]
pub struct CohenKappa {
    observer: OutcomeCounter,
}

impl CohenKappa {
    /// Kappa in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem) }
    }
}

impl Metric for CohenKappa {
    const KEY: &str = "cohen_kappa";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = OutcomeState;
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        self.observer.observe(input)
    }

    fn value(&self, state: &Self::State) -> Result<f64> {
        let Some(agreement) = Agreement::of(&self.observer, state)? else { return Ok(f64::NAN) };
        Ok(agreement.beyond_chance / agreement.chance_disagreement)
    }

    fn sharing_key(&self) -> Option<String> {
        Some(format!("{:?}", self.observer))
    }
}
