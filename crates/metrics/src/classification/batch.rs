use gradkiln_backend::Tensor;

use super::faults::Faults;
use super::problem::{Task, bad_option};
use crate::matrix::{Matrix, Shape, sizes};
use crate::{Error, PredictionKind, Problem, Result};

/// A classifier's inputs, checked and laid out with one row for each example.
///
/// `labels`, `decisions` and `kept` have a column for each class of a multi-label problem, and one
/// column otherwise. Labels and decisions are safe to index with, whatever the caller passed.
pub(crate) struct Batch {
    problem: Problem,
    /// The number of classes that are scored, which is 1 in a binary problem.
    pub(crate) classes: usize,
    /// The predictions as they were given.
    pub(crate) scores: Matrix,
    pub(crate) decisions: Matrix,
    pub(crate) labels: Matrix,
    /// A mask of the labels that are not ignored.
    pub(crate) kept: Matrix,
    pub(crate) faults: Faults,
}

impl Batch {
    pub(crate) fn read(problem: &Problem, (scores, labels): (&Tensor, &Tensor)) -> Result<Self> {
        problem.check()?;
        let (classes, score_shape, label_shape) =
            layout(problem, &sizes(scores, "predictions")?, &sizes(labels, "labels")?)?;
        let scores = Matrix::read(scores, score_shape)?;
        let given = Matrix::read(labels, label_shape)?;

        let choices = if problem.is_multiclass() { classes } else { 2 };
        let labels = given.to_indices(choices)?;
        // Every label differs from NaN.
        let kept = given.differs_from(problem.ignore_index.map_or(f64::NAN, |it| it as f64))?;

        let threshold = problem.threshold.unwrap_or(0.5);
        let (decisions, bad_score) = match problem.predictions {
            PredictionKind::Labels => {
                let decisions = scores.to_indices(choices)?;
                let bad = Faults::worst(&scores, &decisions, &kept)?;
                (decisions, bad)
            }
            PredictionKind::Probabilities => {
                let decisions = match problem.task {
                    Task::Multiclass => scores.row_max()?.1,
                    _ => scores.exceeds(threshold)?,
                };
                (decisions, Faults::worst(&scores, &scores.clamp_to_unit()?, &kept)?)
            }
            PredictionKind::Logits if problem.is_multiclass() => {
                let (best, decisions) = scores.row_max()?;
                // NaN exactly where the softmax is: in a row whose best logit is not finite.
                let probe = best.minus(&best)?;
                (decisions, Faults::worst(&probe, &probe, &kept)?)
            }
            PredictionKind::Logits => {
                let decisions = scores.exceeds((threshold / (1.0 - threshold)).ln())?;
                (decisions, Faults::worst(&scores, &scores, &kept)?)
            }
        };
        let faults = Faults::new(Faults::worst(&given, &labels, &kept)?, bad_score, choices);
        Ok(Self { problem: *problem, classes, scores, decisions, labels, kept, faults })
    }

    pub(crate) fn probabilities(&self) -> Result<Matrix> {
        self.problem.require_scores()?;
        match (self.problem.predictions, self.problem.task) {
            (PredictionKind::Logits, Task::Multiclass) => self.scores.log_softmax()?.exp(),
            (PredictionKind::Logits, _) => self.scores.sigmoid(),
            _ => Ok(self.scores.clone()),
        }
    }
}

/// The number of classes, and the shapes to give the predictions and the labels.
fn layout(problem: &Problem, scores: &[usize], labels: &[usize]) -> Result<(usize, Shape, Shape)> {
    let misfit = |rule: &str| {
        Err(Error::BadInput(format!(
            "the predictions have shape {scores:?} and the labels {labels:?}, but {rule}"
        )))
    };
    let len = labels.iter().product();
    let has_class_axis = problem.is_multiclass() && problem.predictions != PredictionKind::Labels;
    if !has_class_axis && scores != labels {
        return misfit("the two must be equal");
    }
    match (problem.task, scores.split_last()) {
        (Task::Binary, _) => Ok((1, [len, 1], [len, 1])),
        (Task::Multiclass, _) if !has_class_axis => match problem.classes {
            Some(classes) => Ok((classes, [len, 1], [len, 1])),
            None => bad_option("predicted labels do not show how many there are: set `classes`"),
        },
        (_, Some((&found, _))) if problem.classes.is_some_and(|stated| stated != found) => {
            misfit("the last axis must have the stated number of `classes`")
        }
        (Task::Multiclass, Some((&classes @ 2.., examples))) if examples == labels => {
            Ok((classes, [len, classes], [len, 1]))
        }
        (Task::Multiclass, _) => {
            misfit("multi-class scores have the labels' axes, then one of 2 or more classes")
        }
        (Task::Multilabel, Some((&classes @ 1.., [_, ..]))) => {
            Ok((classes, [len / classes, classes], [len / classes, classes]))
        }
        (Task::Multilabel, _) => {
            misfit("multi-label inputs need an axis of examples and of classes")
        }
    }
}
