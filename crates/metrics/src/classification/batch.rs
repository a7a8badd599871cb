use gradkiln_backend::Tensor;

use super::invalid_inputs::{InvalidInputs, largest_invalid};
use super::problem::{Task, bad_setting};
use super::scores::{log_softmax, max_and_argmax, to_indices};
use crate::numbers::{Numbers, Shape, sizes};
use crate::{Error, PredictionKind, Problem, Result};

/// A classifier's inputs, checked and laid out with one row for each example.
///
/// `labels`, `predicted` and `mask` have a column for each class of a multi-label problem, and one
/// column otherwise. The first two are safe to index with, whatever the caller passed.
pub(crate) struct Batch {
    problem: Problem,
    /// The number of classes that are scored, which is 1 in a binary problem.
    pub(crate) classes: usize,
    /// The predictions as they were given.
    pub(crate) scores: Numbers,
    /// The predicted labels.
    pub(crate) predicted: Numbers,
    pub(crate) labels: Numbers,
    /// 1 for each label that is not ignored.
    pub(crate) mask: Numbers,
    pub(crate) invalid: InvalidInputs,
}

impl Batch {
    pub(crate) fn read(problem: &Problem, (scores, labels): (&Tensor, &Tensor)) -> Result<Self> {
        problem.check()?;
        let (classes, score_shape, label_shape) =
            layout(problem, &sizes(scores, "predictions")?, &sizes(labels, "labels")?)?;
        let scores = Numbers::read(scores, score_shape)?;
        let given = Numbers::read(labels, label_shape)?;

        let choices = if problem.is_multiclass() { classes } else { 2 };
        let labels = to_indices(&given, 1.0, choices)?;
        // Every label differs from NaN.
        let ignored = problem.ignore_index.map_or(f64::NAN, |label| label as f64);
        let mask = given.map(|label| f64::from(label != ignored), |labels| labels.f_ne(ignored))?;

        let threshold = problem.threshold.unwrap_or(0.5);
        let exceeding = |limit| scores.map(|score| f64::from(score > limit), |all| all.f_gt(limit));
        let (predicted, bad_score) = match problem.predictions {
            PredictionKind::Labels => {
                let predicted = to_indices(&scores, 1.0, choices)?;
                let bad_score = largest_invalid(&scores, &predicted, &mask)?;
                (predicted, bad_score)
            }
            PredictionKind::Probabilities => {
                let predicted = match problem.task {
                    Task::Multiclass => max_and_argmax(&scores)?.1,
                    _ => exceeding(threshold)?,
                };
                let clamped = scores.map(|it| it.clamp(0.0, 1.0), |all| all.f_clamp(0.0, 1.0))?;
                (predicted, largest_invalid(&scores, &clamped, &mask)?)
            }
            PredictionKind::Logits if problem.is_multiclass() => {
                let (best, predicted) = max_and_argmax(&scores)?;
                // NaN exactly where the softmax is: in a row whose best logit is not finite.
                let probe = best.map(|logit| logit * 0.0, |logits| logits.f_mul_scalar(0.0))?;
                (predicted, largest_invalid(&probe, &probe, &mask)?)
            }
            PredictionKind::Logits => {
                let predicted = exceeding((threshold / (1.0 - threshold)).ln())?;
                (predicted, largest_invalid(&scores, &scores, &mask)?)
            }
        };
        let bad_label = largest_invalid(&given, &labels, &mask)?;
        let invalid = InvalidInputs::new(bad_label, bad_score, choices);
        Ok(Self { problem: *problem, classes, scores, predicted, labels, mask, invalid })
    }

    pub(crate) fn probabilities(&self) -> Result<Numbers> {
        self.problem.require_scores()?;
        match (self.problem.predictions, self.problem.task) {
            (PredictionKind::Logits, Task::Multiclass) => {
                log_softmax(self.scores.clone())?.map(f64::exp, Tensor::f_exp)
            }
            (PredictionKind::Logits, _) => {
                self.scores.map(|logit| 1.0 / (1.0 + (-logit).exp()), Tensor::f_sigmoid)
            }
            _ => Ok(self.scores.clone()),
        }
    }
}

/// The number of classes, and the shapes to give the predictions and the labels.
fn layout(problem: &Problem, scores: &[usize], labels: &[usize]) -> Result<(usize, Shape, Shape)> {
    let mismatch = |rule: &str| {
        Err(Error::BadInput(format!(
            "the predictions have shape {scores:?} and the labels {labels:?}, but {rule}"
        )))
    };
    let len = labels.iter().product();
    let has_class_axis = problem.is_multiclass() && problem.predictions != PredictionKind::Labels;
    if !has_class_axis && scores != labels {
        return mismatch("the two must be equal");
    }
    match (problem.task, scores.split_last()) {
        (Task::Binary, _) => Ok((1, [len, 1], [len, 1])),
        (Task::Multiclass, _) if !has_class_axis => match problem.classes {
            Some(classes) => Ok((classes, [len, 1], [len, 1])),
            None => bad_setting("predicted labels do not show how many there are: set `classes`"),
        },
        (_, Some((&found, _))) if problem.classes.is_some_and(|stated| stated != found) => {
            mismatch("the last axis must have the stated number of `classes`")
        }
        (Task::Multiclass, Some((&classes @ 2.., examples))) if examples == labels => {
            Ok((classes, [len, classes], [len, 1]))
        }
        (Task::Multiclass, _) => {
            mismatch("multi-class scores have the labels' axes, then one of 2 or more classes")
        }
        (Task::Multilabel, Some((&classes @ 1.., [_, ..]))) => {
            Ok((classes, [len / classes, classes], [len / classes, classes]))
        }
        (Task::Multilabel, _) => {
            mismatch("multi-label inputs need an axis of examples and of classes")
        }
    }
}
