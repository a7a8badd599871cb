use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};
use crate::{Average, Problem};

/// The intersection over union of a class's examples and its predictions.
///
/// The default average is [`Average::Macro`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Jaccard {
    observer: OutcomeCounter,
    average: Option<Average>,
}

impl Jaccard {
    /// The Jaccard index in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem), average: None }
    }
}

impl ClassWise for Jaccard {
    type Tally = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_positives, class.actual() + class.false_positives)
    }
}

class_wise_metric!(Jaccard, "jaccard", OutcomeState);
