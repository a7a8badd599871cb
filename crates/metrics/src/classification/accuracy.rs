use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};
use crate::{Average, Problem};

/// The share of decisions that are right.
///
/// `Accuracy::default()` is multi-class, from logits `[.., C]` against labels `[..]`. The default
/// average is [`Average::Micro`]; with many classes, [`Average::Macro`] gives balanced accuracy.
/// In a multi-label problem, each label of each example is one decision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Accuracy {
    observer: OutcomeCounter,
    average: Option<Average>,
}

impl Accuracy {
    /// Accuracy in `problem`.
    pub fn new(problem: Problem) -> Self {
        Self { observer: OutcomeCounter::new(problem), average: None }
    }
}

impl ClassWise for Accuracy {
    type Tally = Outcomes;

    const DEFAULT_AVERAGE: Average = Average::Micro;

    fn score(&self, class: &Outcomes) -> f64 {
        if self.observer.problem.is_multiclass() {
            class.true_positives as f64 / class.actual() as f64
        } else {
            ratio(class.true_positives + class.true_negatives, class.total())
        }
    }
}

class_wise_metric!(Accuracy, "accuracy", OutcomeState);
