use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};

simple_metric! {
    /// The fraction of a class's examples that are found.
    ///
    /// The default average is [`Macro`](crate::Average::Macro).
    Recall, "recall", OutcomeCounter, OutcomeState
}

impl ClassWise for Recall {
    type Stats = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_positives, class.actual())
    }
}
