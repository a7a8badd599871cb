use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};

simple_metric! {
    /// The harmonic mean of precision and recall.
    ///
    /// The default average is [`Macro`](crate::Average::Macro).
    F1, "f1", OutcomeCounter, OutcomeState
}

impl ClassWise for F1 {
    type Stats = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(2 * class.true_positives, class.actual() + class.predicted())
    }
}
