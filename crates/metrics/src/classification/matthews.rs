use gradkiln_backend::Tensor;

use super::agreement::Agreement;
use super::outcomes::{OutcomeCounter, OutcomeState};
use crate::{Metric, Problem, Result};

/// The Matthews correlation coefficient of labels and decisions.
///
/// It is 0 when either of them is always one class. A multi-label problem is pooled into one
/// binary problem.
#[derive(Clone, Copy, Debug, Default)]
pub struct Matthews {
    observer: OutcomeCounter,
}

impl Matthews {
    /// The coefficient in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem) }
    }
}

impl Metric for Matthews {
    const KEY: &str = "matthews";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = OutcomeState;
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        self.observer.observe(input)
    }

    fn value(&self, state: &Self::State) -> Result<f64> {
        let Some(agreement) = Agreement::of(&self.observer, state)? else { return Ok(f64::NAN) };
        let spread = (agreement.label_spread * agreement.decision_spread).sqrt();
        Ok(if spread == 0.0 { 0.0 } else { agreement.beyond_chance / spread })
    }

    fn sharing_key(&self) -> Option<String> {
        Some(format!("{:?}", self.observer))
    }
}
