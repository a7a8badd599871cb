use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};

simple_metric! {
    /// The fraction of the predictions against a class that are right.
    ///
    /// The default average is [`Macro`](crate::Average::Macro).
    NegativePredictiveValue, "negative_predictive_value", OutcomeCounter, OutcomeState
}

impl ClassWise for NegativePredictiveValue {
    type Stats = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_negatives, class.true_negatives + class.false_negatives)
    }
}
