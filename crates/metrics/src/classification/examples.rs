//! Metrics that are the mean of a score for each example.

use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Kind, Tensor};

use super::batch::Batch;
use super::invalid_inputs::{InvalidInputs, Predictions};
use super::problem::{Task, bad_setting};
use crate::metric::{Pair, scalar_metric};
use crate::{Error, Problem, Result, Sum};

/// The sum of the scores, and their number.
type ScoreState = (Sum, Sum, InvalidInputs);

/// A batch as `f64` tensors with a row for each example.
struct Rows {
    scores: Tensor,
    predicted: Tensor,
    labels: Tensor,
    mask: Tensor,
}

/// `score` gives each example's, and whether that counts.
fn observe(
    problem: &Problem,
    input: Pair,
    score: impl FnOnce(Rows) -> (Tensor, Tensor),
) -> Result<ScoreState> {
    let (batch, device) = (Batch::read(problem, input)?, input.0.device());
    let [scores, predicted, labels, mask] =
        [&batch.scores, &batch.predicted, &batch.labels, &batch.mask]
            .map(|it| it.to_tensor(device));
    let rows = Rows { scores: scores?, predicted: predicted?, labels: labels?, mask: mask? };
    let (scores, counts) = catch_panic(|| score(rows))?;
    Ok((
        Sum::of(&scores.f_where_scalarother(&counts.f_ne(0)?, 0)?)?,
        Sum::of(&counts)?,
        batch.invalid,
    ))
}

fn mean(problem: &Problem, (sum, count, invalid): &ScoreState) -> Result<f64> {
    match (invalid.check(problem)?, count.get()?) {
        (_, 0.0) => Err(Error::NoData),
        (Predictions::HaveNan, _) => Ok(f64::NAN),
        (_, count) => Ok(sum.get()? / count),
    }
}

fn row_sums(values: &Tensor) -> Tensor {
    values.sum_dim_intlist(1, false, Kind::Double)
}

scalar_metric! {
    /// The fraction of examples, which are the first axis, whose labels are all predicted.
    ExactMatch(problem: Problem), "exact_match", Pair<'a> => ScoreState,
    observe: |input| observe(&problem, input, |Rows { predicted, labels, mask, .. }| {
        let examples = input.1.size().first().copied().unwrap_or(1);
        let per_example = |values: Tensor| row_sums(&values.reshape([examples, values.numel() as i64 / examples.max(1)]));
        (per_example(predicted.ne_tensor(&labels) * &mask).eq(0), per_example(mask).gt(0))
    }),
    value: |state| mean(&problem, state),
}

scalar_metric! {
    /// The mean of `max(0, 1 − margin)`, on the scores as they are given. Of many classes, the
    /// margin is the lead of the right one over the best other.
    HingeLoss(problem: Problem), "hinge_loss", Pair<'a> => ScoreState,
    observe: |input| problem.require_scores().and_then(|()| observe(&problem, input, |Rows { scores, labels, mask, .. }| {
        if !problem.is_multiclass() {
            return ((1.0_f64 - scores * (labels * 2.0 - 1.0)).relu(), mask);
        }
        let labels = labels.to_kind(Kind::Int64);
        let best_other = scores.scatter_value(1, &labels, f64::NEG_INFINITY).amax(1, true);
        ((best_other - scores.gather(1, &labels, false) + 1.0).relu(), mask)
    })),
    value: |state| mean(&problem, state),
}

/// How the true labels of each example rank. Of equal scores, each has the worst of their ranks.
struct Ranks {
    /// 1 for a true label.
    is_true: Tensor,
    /// How many labels score at least as high as each, and how many true ones.
    among_all: Tensor,
    among_true: Tensor,
    trues: Tensor,
    falses: Tensor,
}

fn observe_ranks(problem: &Problem, input: Pair, score: fn(Ranks) -> Tensor) -> Result<ScoreState> {
    problem.require_scores()?;
    if problem.task != Task::Multilabel {
        return bad_setting("it needs a multi-label problem");
    }
    observe(problem, input, |Rows { scores, labels, mask, .. }| {
        let (is_true, lowered) = (labels * &mask, (-scores).contiguous());
        let rank = |among: &Tensor| {
            let sorted = lowered.masked_fill(&among.eq(0), f64::INFINITY).sort(1, false).0;
            lowered
                .searchsorted(&sorted, false, true, "right", None::<Tensor>)
                .to_kind(Kind::Double)
        };
        let (among_all, among_true, trues) = (rank(&mask), rank(&is_true), row_sums(&is_true));
        (
            score(Ranks {
                is_true,
                among_all,
                among_true,
                falses: row_sums(&mask) - &trues,
                trues,
            }),
            row_sums(&mask).gt(0),
        )
    })
}

scalar_metric! {
    /// How many of the best-scored labels it takes, on average, to have all the true ones.
    CoverageError(problem: Problem), "coverage_error", Pair<'a> => ScoreState,
    observe: |input| observe_ranks(&problem, input, |it| (it.among_all * it.is_true).amax(1, false)),
    value: |state| mean(&problem, state),
}

scalar_metric! {
    /// The mean over examples of the average precision of their labels. One with no true label scores 1.
    RankingAveragePrecision(problem: Problem), "ranking_average_precision", Pair<'a> => ScoreState,
    observe: |input| observe_ranks(&problem, input, |it| {
        (row_sums(&(it.among_true / it.among_all.clamp_min(1) * it.is_true)) / &it.trues).masked_fill(&it.trues.eq(0), 1)
    }),
    value: |state| mean(&problem, state),
}

scalar_metric! {
    /// The mean fraction of an example's pairs of a true and a false label in which the true one does not lead.
    RankingLoss(problem: Problem), "ranking_loss", Pair<'a> => ScoreState,
    observe: |input| observe_ranks(&problem, input, |it| {
        row_sums(&((it.among_all - it.among_true) * it.is_true)) / (it.trues * it.falses).clamp_min(1)
    }),
    value: |state| mean(&problem, state),
}
