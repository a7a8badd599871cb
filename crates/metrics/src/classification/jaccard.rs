use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes, ratio};

simple_metric! {
    /// The intersection over union of a class's examples and its predictions.
    ///
    /// The default average is [`Macro`](crate::Average::Macro).
    Jaccard, "jaccard", OutcomeCounter, OutcomeState
}

impl ClassWise for Jaccard {
    type Stats = Outcomes;

    fn score(&self, class: &Outcomes) -> f64 {
        ratio(class.true_positives, class.actual() + class.false_positives)
    }
}
