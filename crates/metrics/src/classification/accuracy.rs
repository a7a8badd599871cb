use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};
use crate::Average;

simple_metric! {
    /// The fraction of predictions that are right.
    ///
    /// `Accuracy::default()` is multi-class, from logits `[.., C]` against labels `[..]`.
    /// The default average is [`Average::Micro`]; with many classes, [`Average::Macro`] gives
    /// balanced accuracy. In a multi-label problem, each label of each example is one prediction.
    Accuracy, "accuracy", OutcomeCounter, OutcomeState
}

impl ClassWise for Accuracy {
    type Stats = Outcomes;

    const DEFAULT_AVERAGE: Average = Average::Micro;

    fn score(&self, class: &Outcomes) -> f64 {
        if self.observer.problem.is_multiclass() {
            class.true_positives as f64 / class.actual() as f64
        } else {
            ratio(class.true_positives + class.true_negatives, class.total())
        }
    }
}
