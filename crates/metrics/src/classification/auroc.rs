use super::class_wise::{ClassWise, simple_metric};
use super::curve::Curve;
use super::ranking::{Ranker, RankingState};

simple_metric! {
    /// The area under the ROC curve: the chance that a positive example outscores a negative one.
    ///
    /// A tie counts as half. A class needs both kinds of example to have a score.
    /// The default average is [`Macro`](crate::Average::Macro). It needs scores as predictions.
    /// It is exact, and keeps every score, unless [`bins`](Self::bins) is set.
    Auroc, "auroc", Ranker, RankingState
}

impl Auroc {
    /// Uses constant memory, by taking probabilities in each of `bins` equal ranges to be tied.
    #[must_use]
    pub fn bins(mut self, bins: usize) -> Self {
        self.observer.bins = Some(bins);
        self
    }
}

impl ClassWise for Auroc {
    type Stats = Curve;

    fn score(&self, curve: &Curve) -> f64 {
        let (mut positives, mut negatives, mut won_pairs) = (0.0, 0.0, 0.0);
        for step in &curve.steps {
            won_pairs += step.negatives as f64 * (positives + step.positives as f64 / 2.0);
            positives += step.positives as f64;
            negatives += step.negatives as f64;
        }
        won_pairs / (positives * negatives)
    }
}
