//! The true and false positives and negatives of each class, which most metrics of decisions share.

use gradkiln_backend::Tensor;

use super::average::Tally;
use super::batch::Batch;
use super::faults::{Faults, Health};
use super::problem::bad_option;
use crate::matrix::Matrix;
use crate::{Count, Problem, Result};

/// A row for each class, whose four columns are indexed by `2 × is true + is predicted`.
///
/// Unlike a confusion matrix, this is small even for a language model's vocabulary.
pub(crate) type OutcomeState = (Count, Faults);

/// The outcomes of one class.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outcomes {
    pub(crate) true_negatives: i64,
    pub(crate) false_positives: i64,
    pub(crate) false_negatives: i64,
    pub(crate) true_positives: i64,
}

impl Outcomes {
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

impl Tally for Outcomes {
    fn support(&self) -> f64 {
        self.actual() as f64
    }

    fn pooled(tallies: Vec<Self>) -> Self {
        tallies.iter().fold(Self::default(), |sum, class| Self {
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
    /// If set, an example is decided rightly when its class is among this many best scores.
    pub(crate) top_k: Option<usize>,
}

impl OutcomeCounter {
    pub(crate) fn new(problem: Problem) -> Self {
        Self { problem, top_k: None }
    }

    pub(crate) fn observe(&self, input: (&Tensor, &Tensor)) -> Result<OutcomeState> {
        let batch = Batch::read(&self.problem, input)?;
        let Batch { labels, decisions, kept, .. } = &batch;
        let shape = [batch.classes, 4];
        let is_right = match self.top_k {
            Some(k) => self.is_in_top(k, &batch)?,
            None => decisions.equals(labels)?,
        };
        let counts = if self.problem.is_multiclass() {
            // An example touches at most two classes. The rest are true negatives, found later.
            let of_label = labels.times(4.0)?.plus(2.0)?.plus(&is_right)?.histogram(kept, shape)?;
            let is_wrong = kept.exceeds(&is_right)?;
            of_label.plus(&decisions.times(4.0)?.plus(1.0)?.histogram(&is_wrong, shape)?)?
        } else {
            let row_starts = labels.column_indices()?.times(4.0)?;
            labels.times(2.0)?.plus(decisions)?.plus(&row_starts)?.histogram(kept, shape)?
        };
        Ok((Count(counts.into_integers()), batch.faults))
    }

    /// Equal scores rank in the order of their classes, as they do when deciding.
    fn is_in_top(&self, k: usize, Batch { scores, labels, classes, .. }: &Batch) -> Result<Matrix> {
        self.problem.require_scores()?;
        if !self.problem.is_multiclass() {
            return bad_option("it needs a multi-class problem");
        }
        if !(1..=*classes).contains(&k) {
            return bad_option(format!("`k` is {k}, but must be from 1 to the {classes} classes"));
        }
        let own = scores.pick(labels)?;
        let earlier_ties =
            scores.equals(&own)?.times(&labels.exceeds(&scores.column_indices()?)?)?;
        Matrix::scalar(k as f64).exceeds(&scores.exceeds(&own)?.plus(&earlier_ties)?.row_sum()?)
    }

    /// The outcomes of every class, and whether they can be trusted.
    pub(crate) fn outcomes(&self, state: &OutcomeState) -> Result<(Vec<Outcomes>, Health)> {
        let (counts, faults) = state;
        let health = faults.check(&self.problem)?;
        counts.require_data()?;
        let class = |[true_negatives, false_positives, false_negatives, true_positives]: [i64;
                         4]| {
            Outcomes { true_negatives, false_positives, false_negatives, true_positives }
        };
        let mut classes: Vec<_> = counts.rows()?.into_iter().map(class).collect();
        if self.problem.is_multiclass() {
            let examples: i64 = classes.iter().map(Outcomes::actual).sum();
            for class in &mut classes {
                class.true_negatives = examples - class.actual() - class.false_positives;
            }
        }
        Ok((classes, health))
    }

    /// The outcomes of the classes that have a score.
    ///
    /// A multi-class class must occur as a label or a decision, so that declaring more classes
    /// changes no average.
    pub(crate) fn tallies(&self, state: &OutcomeState) -> Result<Vec<Option<Outcomes>>> {
        let (classes, health) = self.outcomes(state)?;
        let tallies = classes.into_iter().enumerate().map(|(index, class)| {
            let occurs = match self.problem.is_multiclass() {
                true => class.actual() + class.predicted() > 0,
                false => class.total() > 0,
            };
            (health == Health::Sound && occurs && !self.problem.ignores_class(index))
                .then_some(class)
        });
        Ok(tallies.collect())
    }
}
