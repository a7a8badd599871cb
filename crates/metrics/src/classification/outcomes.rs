//! The true and false positives and negatives of each class, which most metrics share.

use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::ndarray::Zip;
use gradkiln_backend::{Kind, Tensor};

use super::average::{ClassStats, Weighs};
use super::batch::Batch;
use super::invalid_inputs::{InvalidInputs, Predictions};
use super::problem::bad_setting;
use super::scores::class_indices;
use crate::histogram::{bincount, zeros};
use crate::numbers::{Numbers, Operands};
use crate::weighted::to_counts;
use crate::{Count, Problem, Result, Sum};

/// A row for each class, whose four columns are indexed by `2 × is true + is predicted`.
///
/// Unlike a confusion matrix, this is small even for a language model's vocabulary.
pub(crate) type OutcomeState = (Count, InvalidInputs);

impl Weighs for OutcomeState {
    type Weighted = (Sum, InvalidInputs);
}

/// The outcomes of one class.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcomes {
    pub(crate) true_negatives: i64,
    pub(crate) false_positives: i64,
    pub(crate) false_negatives: i64,
    pub(crate) true_positives: i64,
}

impl Outcomes {
    fn from_row(row: [i64; 4]) -> Self {
        let [true_negatives, false_positives, false_negatives, true_positives] = row;
        Self { true_negatives, false_positives, false_negatives, true_positives }
    }

    pub(crate) fn actual(&self) -> i64 {
        self.true_positives + self.false_negatives
    }

    pub(crate) fn predicted(&self) -> i64 {
        self.true_positives + self.false_positives
    }

    pub(crate) fn total(&self) -> i64 {
        self.actual() + self.false_positives + self.true_negatives
    }
}

impl ClassStats for Outcomes {
    fn support(&self) -> f64 {
        self.actual() as f64
    }

    fn pooled(classes: Vec<Self>) -> Self {
        classes.iter().fold(Self::default(), |sum, class| Self {
            true_negatives: sum.true_negatives + class.true_negatives,
            false_positives: sum.false_positives + class.false_positives,
            false_negatives: sum.false_negatives + class.false_negatives,
            true_positives: sum.true_positives + class.true_positives,
        })
    }
}

/// `part / whole`, where 0 of 0 is 0, as in scikit-learn.
pub(crate) fn ratio(part: i64, whole: i64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

/// Counts the [`Outcomes`] of each class.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OutcomeCounter {
    pub(crate) problem: Problem,
    /// If set, an example counts as right when its class is among this many best scores.
    pub(crate) top_k: Option<usize>,
}

impl OutcomeCounter {
    pub(crate) fn new(problem: Problem) -> Self {
        Self { problem, top_k: None }
    }

    /// No setting changes the layout of the state.
    pub(crate) fn layout(&self) -> String {
        String::new()
    }

    fn read(&self, input: (&Tensor, &Tensor)) -> Result<Batch> {
        let mut batch = Batch::read(&self.problem, input)?;
        if let Some(k) = self.top_k {
            batch.predicted = self.predict_top_k(k, &batch)?;
        }
        Ok(batch)
    }

    /// The layout is that of the counts.
    pub(crate) fn observe_weighted(
        &self,
        input: (&Tensor, &Tensor),
        weights: &Tensor,
    ) -> Result<(Sum, InvalidInputs)> {
        let Batch { labels, predicted, mask, classes, invalid, .. } = self.read(input)?;
        let [labels, predicted, mask] =
            [labels, predicted, mask].map(|it| it.to_tensor(weights.device()));
        let (labels, predicted, mask) = (labels?, predicted?, mask?);
        let sums = catch_panic(|| {
            let (weights, sums) = (
                weights.reshape_as(&mask) * mask,
                Tensor::zeros(4 * classes as i64, (Kind::Double, weights.device())),
            );
            let add = |sums: Tensor, at: Tensor, weights: Tensor| {
                sums.index_add(0, &at.to_kind(Kind::Int64).view(-1), &weights.view(-1))
            };
            if !self.problem.is_multiclass() {
                let starts = Tensor::arange(classes as i64, (Kind::Double, labels.device())) * 4;
                return add(sums, starts + labels * 2 + predicted, weights);
            }
            let sums = add(sums, &predicted * 4 + 1, &weights * labels.ne_tensor(&predicted));
            add(sums, &labels * 4 + 2 + labels.eq_tensor(&predicted), weights)
        })?;
        Ok((Sum(Numbers::read(&sums, [classes, 4])?), invalid))
    }

    pub(crate) fn as_counts((sums, invalid): &(Sum, InvalidInputs)) -> Result<OutcomeState> {
        let counts = sums.0.to_array()?.mapv(to_counts(sums.get()?));
        Ok((Count(Numbers::Array(counts)), invalid.clone()))
    }

    pub(crate) fn weighted_class_stats(
        &self,
        state: &(Sum, InvalidInputs),
    ) -> Result<Vec<Option<Outcomes>>> {
        self.class_stats(&Self::as_counts(state)?)
    }

    pub(crate) fn observe(&self, input: (&Tensor, &Tensor)) -> Result<OutcomeState> {
        let batch = self.read(input)?;
        let counts = match self.problem.is_multiclass() {
            true => count_multiclass(&batch)?,
            false => count_binary(&batch)?,
        };
        Ok((Count(counts), batch.invalid))
    }

    /// Each label that is among the `k` best scores, and the best class in place of any other.
    ///
    /// Equal scores rank in the order of their classes, as they do in an argmax.
    fn predict_top_k(&self, k: usize, batch: &Batch) -> Result<Numbers> {
        let Batch { scores, labels, predicted, classes, .. } = batch;
        self.problem.require_scores()?;
        if !self.problem.is_multiclass() {
            return bad_setting("it needs a multi-class problem");
        }
        if !(1..=*classes).contains(&k) {
            return bad_setting(format!("`k` is {k}, but must be from 1 to the {classes} classes"));
        }
        match Operands::of([scores, labels, predicted])? {
            Operands::Arrays([scores, labels, best]) => {
                let examples = scores.outer_iter().zip(labels).zip(best);
                let rows = examples.map(|((row, &label), &best)| {
                    let own = row[label as usize];
                    let is_ahead = |&(class, &score): &(usize, &f64)| {
                        (score > own) | (score == own) & (class < label as usize)
                    };
                    if row.iter().enumerate().filter(is_ahead).count() < k { label } else { best }
                });
                Ok(Numbers::from_vec(predicted.shape(), rows.collect()))
            }
            Operands::Tensors([scores, labels, best]) => {
                let own = scores.f_gather(1, &labels.f_to_kind(Kind::Int64)?, false)?;
                let is_earlier = labels.f_gt_tensor(&class_indices(&scores)?)?;
                let wins_tie = scores.f_eq_tensor(&own)?.f_logical_and(&is_earlier)?;
                let is_ahead = scores.f_gt_tensor(&own)?.f_logical_or(&wins_tie)?;
                let is_in_top = is_ahead.f_sum_dim_intlist(1, true, None)?.f_lt(k as i64)?;
                Numbers::read(&labels.f_where_self(&is_in_top, &best)?, predicted.shape())
            }
        }
    }

    /// The outcomes of every class, and whether they can be trusted.
    pub(crate) fn outcomes(&self, state: &OutcomeState) -> Result<(Vec<Outcomes>, Predictions)> {
        let (counts, invalid) = state;
        let predictions = invalid.check(&self.problem)?;
        counts.require_data()?;
        let mut classes: Vec<_> = counts.rows()?.into_iter().map(Outcomes::from_row).collect();
        if self.problem.is_multiclass() {
            let examples: i64 = classes.iter().map(Outcomes::actual).sum();
            for class in &mut classes {
                class.true_negatives = examples - class.actual() - class.false_positives;
            }
        }
        Ok((classes, predictions))
    }

    /// The outcomes of the classes that have a score.
    ///
    /// A multi-class class must occur as a label or a prediction, so that declaring more classes
    /// changes no average.
    pub(crate) fn class_stats(&self, state: &OutcomeState) -> Result<Vec<Option<Outcomes>>> {
        let (classes, predictions) = self.outcomes(state)?;
        let class_stats = classes.into_iter().enumerate().map(|(index, class)| {
            let occurs = match self.problem.is_multiclass() {
                true => class.actual() + class.predicted() > 0,
                false => class.total() > 0,
            };
            (predictions == Predictions::Valid && occurs && !self.problem.ignores_class(index))
                .then_some(class)
        });
        Ok(class_stats.collect())
    }
}

/// An example touches at most two classes. The rest are true negatives, which are derived later.
fn count_multiclass(batch: &Batch) -> Result<Numbers<i64>> {
    let shape = [batch.classes, 4];
    match Operands::of([&batch.labels, &batch.predicted, &batch.mask])? {
        Operands::Arrays([labels, predicted, mask]) => {
            let mut counts = zeros(shape)?;
            Zip::from(labels).and(predicted).and(mask).for_each(|&label, &predicted, &mask| {
                let (is_right, weight) = (label == predicted, i64::from(mask != 0.0));
                counts[[label as usize, 2 + usize::from(is_right)]] += weight;
                counts[[predicted as usize, 1]] += weight * i64::from(!is_right);
            });
            Ok(Numbers::Array(counts))
        }
        Operands::Tensors([labels, predicted, mask]) => {
            let is_right = labels.f_eq_tensor(&predicted)?;
            let of_label = labels.f_mul_scalar(4.0)?.f_add_scalar(2.0)?.f_add(&is_right)?;
            let of_prediction = predicted.f_mul_scalar(4.0)?.f_add_scalar(1.0)?;
            let false_positives = bincount(&of_prediction, &mask.f_gt_tensor(&is_right)?, shape)?;
            Ok(Numbers::Tensor(bincount(&of_label, &mask, shape)?.f_add(&false_positives)?))
        }
    }
}

/// Each column is a binary problem.
fn count_binary(batch: &Batch) -> Result<Numbers<i64>> {
    let shape = [batch.classes, 4];
    match Operands::of([&batch.labels, &batch.predicted, &batch.mask])? {
        Operands::Arrays([labels, predicted, mask]) => {
            let (mut counts, mut class) = (zeros(shape)?, 0);
            for ((&label, &predicted), &mask) in labels.iter().zip(predicted).zip(mask) {
                counts[[class, (2.0 * label + predicted) as usize]] += i64::from(mask != 0.0);
                class = if class + 1 == batch.classes { 0 } else { class + 1 };
            }
            Ok(Numbers::Array(counts))
        }
        Operands::Tensors([labels, predicted, mask]) => {
            let row_starts = class_indices(&labels)?.f_mul_scalar(4.0)?;
            let indices = labels.f_mul_scalar(2.0)?.f_add(&predicted)?.f_add(&row_starts)?;
            Ok(Numbers::Tensor(bincount(&indices, &mask, shape)?))
        }
    }
}
