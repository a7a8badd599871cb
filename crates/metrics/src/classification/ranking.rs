//! The order in which the scores put each class's examples, for metrics over every threshold.

use gradkiln_backend::Tensor;
use gradkiln_backend::ndarray::{ArrayViewMut1, Zip};

use super::average::Weighs;
use super::batch::Batch;
use super::curve::{Curve, Step};
use super::invalid_inputs::{InvalidInputs, Predictions};
use super::problem::bad_setting;
use super::scores::{class_indices, to_indices};
use crate::histogram::{bincount, zeros};
use crate::numbers::{Numbers, Operands};
use crate::weighted::to_counts;
use crate::{Concat, Count, Error, PredictionKind, Problem, Result};

/// Scores and labels if the ranking is exact, or the negatives and positives of each class and bin.
pub(crate) type RankingState = ([Concat; 2], Count, InvalidInputs);

impl Weighs for RankingState {
    type Weighted = (RankingState, Concat);
}

/// Stands for an ignored label among those stored. Dropping its row would synchronize with a GPU.
const IGNORED: f64 = -1.0;

/// Gathers the [`Curve`] of each class, against all the others.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ranker {
    pub(crate) problem: Problem,
    pub(crate) bins: Option<usize>,
}

impl Ranker {
    pub(crate) fn new(problem: Problem) -> Self {
        Self { problem, bins: None }
    }

    pub(crate) fn layout(&self) -> String {
        self.bins.map_or(String::new(), |bins| format!("{bins} bins"))
    }

    pub(crate) fn observe(&self, input: (&Tensor, &Tensor)) -> Result<RankingState> {
        self.problem.require_scores()?;
        let batch = Batch::read(&self.problem, input)?;
        let Some(bins) = self.bins else {
            let labels = Concat::of_numbers(batch.labels.masked(&batch.mask, IGNORED)?)?;
            return Ok(([Concat::of_numbers(batch.scores)?, labels], Count::new(0), batch.invalid));
        };
        Ok((Default::default(), Count(self.count_bins(&batch, bins)?), batch.invalid))
    }

    /// A row for each class and bin, with its negatives and its positives.
    fn count_bins(&self, batch: &Batch, bins: usize) -> Result<Numbers<i64>> {
        let is_multiclass = self.problem.is_multiclass();
        let indices = bin_of(&batch.probabilities()?, bins)?;
        let shape = [batch.classes.saturating_mul(bins), 2];
        match Operands::of([&indices, &batch.labels, &batch.mask])? {
            Operands::Arrays([indices, labels, mask]) => {
                let mut counts = zeros(shape)?;
                let all = Zip::indexed(indices).and_broadcast(labels).and_broadcast(mask);
                all.for_each(|(_, class), &bin, &label, &mask| {
                    let is_positive = label == if is_multiclass { class as f64 } else { 1.0 };
                    let row = class * bins + bin as usize;
                    counts[[row, usize::from(is_positive)]] += i64::from(mask != 0.0);
                });
                Ok(Numbers::Array(counts))
            }
            Operands::Tensors([indices, labels, mask]) => {
                let class = class_indices(&indices)?;
                let is_positive = if is_multiclass { labels.f_eq_tensor(&class)? } else { labels };
                let rows = indices.f_add(&class.f_mul_scalar(bins as f64)?)?;
                let indices = rows.f_mul_scalar(2.0)?.f_add(&is_positive)?;
                Ok(Numbers::Tensor(bincount(&indices, &mask.f_expand_as(&indices)?, shape)?))
            }
        }
    }

    pub(crate) fn observe_weighted(
        &self,
        input: (&Tensor, &Tensor),
        weights: &Tensor,
    ) -> Result<(RankingState, Concat)> {
        match self.bins {
            Some(_) => bad_setting("weights need the exact ranking, without `bins`"),
            None => Ok((self.observe(input)?, Concat::of(&weights.f_reshape(-1)?)?)),
        }
    }

    pub(crate) fn weighted_class_stats(
        &self,
        (state, weights): &(RankingState, Concat),
    ) -> Result<Vec<Option<Curve>>> {
        let weights = weights.rows()?;
        let counts = Vec::from_iter(weights.iter().copied().map(to_counts(weights.sum())));
        self.curves(state, |label| counts.get(label).copied().unwrap_or(0))
    }

    pub(crate) fn class_stats(&self, state: &RankingState) -> Result<Vec<Option<Curve>>> {
        self.curves(state, |_| 1)
    }

    /// Each stored label counts as much as `count` says for its index.
    fn curves(
        &self,
        state: &RankingState,
        count: impl Fn(usize) -> i64,
    ) -> Result<Vec<Option<Curve>>> {
        let ([scores, labels], counts, invalid) = state;
        let predictions = invalid.check(&self.problem)?;
        let curves = match self.bins {
            Some(bins) => binned_curves(counts, bins)?,
            None => self.exact_curves(scores, labels, count)?,
        };
        if curves.iter().all(|curve| curve.steps.is_empty()) {
            return Err(Error::NoData);
        }
        let is_scored =
            |class| predictions == Predictions::Valid && !self.problem.ignores_class(class);
        Ok(curves.into_iter().enumerate().map(|(at, it)| is_scored(at).then_some(it)).collect())
    }

    fn exact_curves(
        &self,
        scores: &Concat,
        labels: &Concat,
        count: impl Fn(usize) -> i64,
    ) -> Result<Vec<Curve>> {
        let (mut scores, labels) = (scores.rows()?, labels.rows()?);
        let is_multiclass = self.problem.is_multiclass();
        if labels.dim() != (scores.nrows(), if is_multiclass { 1 } else { scores.ncols() }) {
            return Err(Error::BadState("the scores are of another kind of problem".to_owned()));
        }
        if is_multiclass && self.problem.predictions == PredictionKind::Logits {
            scores.rows_mut().into_iter().for_each(to_log_odds);
        }
        let curves = scores.columns().into_iter().enumerate().map(|(class, scores)| {
            let (column, positive) = if is_multiclass { (0, class as f64) } else { (class, 1.0) };
            let examples = scores.into_iter().zip(labels.column(column)).enumerate();
            Curve::new(examples.filter(|&(_, (_, &label))| label != IGNORED).map(
                |(row, (&score, &label))| {
                    let count = count(row * labels.ncols() + column);
                    let positives = count * i64::from(label == positive);
                    Step { score, negatives: count - positives, positives }
                },
            ))
        });
        Ok(curves.collect())
    }
}

/// The index of each probability among `bins` equal ranges, of which the last includes 1.
pub(super) fn bin_of(probabilities: &Numbers, bins: usize) -> Result<Numbers> {
    check_bins(bins)?;
    to_indices(probabilities, bins as f64, bins)
}

fn check_bins(bins: usize) -> Result<()> {
    if bins == 0 { bad_setting("`bins` is 0") } else { Ok(()) }
}

fn binned_curves(counts: &Count, bins: usize) -> Result<Vec<Curve>> {
    check_bins(bins)?;
    let step = |(bin, &[negatives, positives]): (usize, &[i64; 2])| Step {
        score: bin as f64,
        negatives,
        positives,
    };
    let curve = |class: &[[i64; 2]]| Curve::new(class.iter().enumerate().map(step));
    Ok(counts.rows()?.chunks(bins).map(curve).collect())
}

/// Replaces logits by the log-odds of their softmax.
///
/// These rank as the probabilities do, but confident ones do not all round to 1.
fn to_log_odds(mut logits: ArrayViewMut1<f64>) {
    let ranked = logits.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1));
    let Some((top, &best)) = ranked else { return };
    let rest = || logits.iter().enumerate().filter(|&(at, _)| at != top).map(|(_, &logit)| logit);
    let second = rest().fold(f64::MIN, f64::max);
    let rest_sum: f64 = rest().map(|logit| (logit - second).exp()).sum();
    let sum = 1.0 + rest_sum * (second - best).exp();
    logits.mapv_inplace(|logit| logit - best - (sum - (logit - best).exp()).ln());
    logits[top] = best - second - rest_sum.ln();
}
