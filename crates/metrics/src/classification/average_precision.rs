use super::average::Tally;
use super::class_wise::{ClassWise, class_wise_metric};
use super::curve::Curve;
use super::ranking::{Ranker, RankingState};
use crate::{Average, Problem};

/// The mean of the precision at each positive example's score, with no interpolation.
///
/// A class needs a positive example to have a score.
/// The default average is [`Average::Macro`]. It is exact, and keeps every score, unless
/// [`bins`](Self::bins) is set.
#[derive(Clone, Copy, Debug, Default)]
pub struct AveragePrecision {
    observer: Ranker,
    average: Option<Average>,
}

impl AveragePrecision {
    /// Average precision in `problem`, whose predictions must be scores.
    pub fn new(problem: Problem) -> Self {
        Self { observer: Ranker { problem, bins: None }, average: None }
    }

    /// Uses constant memory, by taking probabilities in each of `bins` equal ranges to be tied.
    #[must_use]
    pub fn bins(mut self, bins: usize) -> Self {
        self.observer.bins = Some(bins);
        self
    }
}

impl ClassWise for AveragePrecision {
    type Tally = Curve;

    fn bin_count(&self) -> Option<usize> {
        self.observer.bins
    }

    fn score(&self, curve: &Curve) -> f64 {
        let (mut found, mut predicted, mut precisions) = (0, 0, 0.0);
        for step in &curve.steps {
            found += step.positives;
            predicted += step.positives + step.negatives;
            precisions += step.positives as f64 * found as f64 / predicted as f64;
        }
        precisions / curve.support()
    }
}

class_wise_metric!(AveragePrecision, "average_precision", RankingState);
