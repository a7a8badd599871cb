use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};

simple_metric! {
    /// The fraction of the examples outside a class that are kept out of it.
    ///
    /// The default average is [`Macro`](crate::Average::Macro).
    Specificity, "specificity", OutcomeCounter, OutcomeState
}

impl ClassWise for Specificity {
    type Stats = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_negatives, class.true_negatives + class.false_positives)
    }
}
