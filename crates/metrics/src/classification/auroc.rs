use super::class_wise::{ClassWise, class_wise_metric};
use super::curve::Curve;
use super::ranking::{Ranker, RankingState};
use crate::{Average, Problem};

/// The area under the ROC curve: the chance that a positive example outscores a negative one.
///
/// A tie counts as half. A class needs both kinds of example to have a score.
/// The default average is [`Average::Macro`]. It is exact, and keeps every score, unless
/// [`bins`](Self::bins) is set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Auroc {
    observer: Ranker,
    average: Option<Average>,
}

impl Auroc {
    /// The area in `problem`, whose predictions must be scores.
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

impl ClassWise for Auroc {
    type Tally = Curve;

    fn bin_count(&self) -> Option<usize> {
        self.observer.bins
    }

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

class_wise_metric!(Auroc, "auroc", RankingState);
