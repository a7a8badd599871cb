use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};
use crate::{Average, Problem};

/// The share of a class's predictions that are right.
///
/// The default average is [`Average::Macro`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Precision {
    observer: OutcomeCounter,
    average: Option<Average>,
}

impl Precision {
    /// Precision in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem), average: None }
    }
}

impl ClassWise for Precision {
    type Tally = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_positives, class.predicted())
    }
}

class_wise_metric!(Precision, "precision", OutcomeState);
