use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};
use crate::{Average, Problem};

/// The share of the examples outside a class that are kept out of it.
///
/// The default average is [`Average::Macro`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Specificity {
    observer: OutcomeCounter,
    average: Option<Average>,
}

impl Specificity {
    /// Specificity in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem), average: None }
    }
}

impl ClassWise for Specificity {
    type Tally = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_negatives, class.true_negatives + class.false_positives)
    }
}

class_wise_metric!(Specificity, "specificity", OutcomeState);
