use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes};
use super::problem::bad_setting;
use crate::{Average, Problem, Result};

/// The harmonic mean of precision and recall, with recall `beta` times as important.
///
/// The default average is [`Average::Macro`].
#[derive(Clone, Copy, Debug)]
pub struct FBeta {
    observer: OutcomeCounter,
    average: Option<Average>,
    beta: f64,
}

impl FBeta {
    /// The F-score for `beta` in `problem`.
    pub fn new(problem: Problem, beta: f64) -> Self {
        Self { observer: OutcomeCounter::new(problem), average: None, beta }
    }
}

impl ClassWise for FBeta {
    type Stats = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        if class.true_positives == 0 {
            return 0.0;
        }
        let weight = self.beta * self.beta;
        (1.0 + weight) * class.true_positives as f64
            / (weight * class.actual() as f64 + class.predicted() as f64)
    }

    fn check(&self) -> Result<()> {
        match self.beta {
            0.0..f64::INFINITY => Ok(()),
            beta => bad_setting(format!("`beta` is {beta}, but must be finite and at least 0")),
        }
    }
}

class_wise_metric!(FBeta, "f_beta", OutcomeState);
