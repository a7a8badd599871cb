use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};

simple_metric! {
    /// The fraction of a class's predictions that are right.
    ///
    /// The default average is [`Macro`](crate::Average::Macro).
    Precision, "precision", OutcomeCounter, OutcomeState
}

impl ClassWise for Precision {
    type Stats = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_positives, class.predicted())
    }
}
