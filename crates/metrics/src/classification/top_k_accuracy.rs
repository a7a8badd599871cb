use super::class_wise::{ClassWise, class_wise_metric};
use super::outcomes::{OutcomeCounter, OutcomeState, Outcomes};
use crate::{Average, Problem};

/// The fraction of examples whose class is among the `k` best scores, in a multi-class problem.
///
/// Of equal scores, the lower class ranks first. The default average is [`Average::Micro`].
#[derive(Clone, Copy, Debug)]
pub struct TopKAccuracy {
    observer: OutcomeCounter,
    average: Option<Average>,
}

impl TopKAccuracy {
    /// Top-`k` accuracy in `problem`.
    pub fn new(problem: Problem, k: usize) -> Self {
        Self { observer: OutcomeCounter { problem, top_k: Some(k) }, average: None }
    }
}

impl ClassWise for TopKAccuracy {
    type Stats = Outcomes;

    const DEFAULT_AVERAGE: Average = Average::Micro;

    fn score(&self, class: &Outcomes) -> f64 {
        class.true_positives as f64 / class.actual() as f64
    }
}

class_wise_metric!(TopKAccuracy, "top_k_accuracy", OutcomeState);
