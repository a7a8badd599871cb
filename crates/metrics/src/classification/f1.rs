use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};
use crate::{Average, Problem};

/// The harmonic mean of precision and recall.
///
/// The default average is [`Average::Macro`].
#[derive(Clone, Copy, Debug, Default)]
pub struct F1 {
    observer: OutcomeCounter,
    average: Option<Average>,
}

impl F1 {
    /// F1 in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem), average: None }
    }
}

impl ClassWise for F1 {
    type Tally = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(2 * class.true_positives, class.actual() + class.predicted())
    }
}

class_wise_metric!(F1, "f1", OutcomeState);
