use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};
use crate::{Average, Problem};

/// The share of a class's examples that are found.
///
/// The default average is [`Average::Macro`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Recall {
    observer: OutcomeCounter,
    average: Option<Average>,
}

impl Recall {
    /// Recall in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem), average: None }
    }
}

impl ClassWise for Recall {
    type Tally = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_positives, class.actual())
    }
}

class_wise_metric!(Recall, "recall", OutcomeState);
