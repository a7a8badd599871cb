use super::average::ClassStats;
use super::class_wise::{ClassWise, simple_metric};
use super::curve::Curve;
use super::ranking::{Ranker, RankingState};

simple_metric! {
    /// The mean of the precision at each positive example's score, with no interpolation.
    ///
    /// A class needs a positive example to have a score.
    /// The default average is [`Macro`](crate::Average::Macro). It needs scores as predictions.
    /// It is exact, and keeps every score, unless [`bins`](Self::bins) is set.
    AveragePrecision, "average_precision", Ranker, RankingState
}

impl AveragePrecision {
    /// Uses constant memory, by taking probabilities in each of `bins` equal ranges to be tied.
    #[must_use]
    pub fn bins(mut self, bins: usize) -> Self {
        self.observer.bins = Some(bins);
        self
    }
}

impl ClassWise for AveragePrecision {
    type Stats = Curve;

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
