use super::class_wise::{ClassWise, simple_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes};

simple_metric! {
    /// The fraction of predictions that are wrong: 1 − [`Accuracy`](crate::Accuracy), whose default average it has.
    HammingDistance, "hamming_distance", OutcomeCounter, OutcomeState
}

impl ClassWise for HammingDistance {
    type Stats = Outcomes;
    const DEFAULT_AVERAGE: crate::Average = crate::Average::Micro;

    fn score(&self, class: &Outcomes) -> f64 {
        1.0 - crate::Accuracy::new(self.observer.problem).score(class)
    }
}
