use crate::{Error, Result};

/// What a model's predictions are. This is always stated, and never guessed from their values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PredictionKind {
    /// Scores before a sigmoid or, with many classes, a softmax.
    Logits,
    /// Scores from 0 to 1.
    Probabilities,
    /// Predicted labels, in the form and shape of the labels.
    Labels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Task {
    Binary,
    Multiclass,
    Multilabel,
}

/// The kind of a classification problem, and how to read its `(predictions, labels)`.
///
/// The default is multi-class, from logits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    pub(crate) task: Task,
    pub(crate) predictions: PredictionKind,
    pub(crate) classes: Option<usize>,
    pub(crate) threshold: Option<f64>,
    pub(crate) ignore_index: Option<i64>,
}

impl Problem {
    /// Each label is 0 or 1. The predictions have the same shape, and are for class 1.
    pub fn binary(predictions: PredictionKind) -> Self {
        Self::new(Task::Binary, predictions)
    }

    /// Each label is the index of one class. Scores have one more axis, the last, for the classes.
    pub fn multiclass(predictions: PredictionKind) -> Self {
        Self::new(Task::Multiclass, predictions)
    }

    /// Labels and predictions have one shape, whose last axis is a binary problem for each class.
    pub fn multilabel(predictions: PredictionKind) -> Self {
        Self::new(Task::Multilabel, predictions)
    }

    /// States the number of classes.
    ///
    /// Multi-class [`PredictionKind::Labels`] need this. Otherwise it is read from the last axis, and
    /// stating it adds a check.
    #[must_use]
    pub fn classes(mut self, classes: usize) -> Self {
        self.classes = Some(classes);
        self
    }

    /// The probability that a binary or multi-label score must exceed. The default is 0.5.
    #[must_use]
    pub fn threshold(mut self, probability: f64) -> Self {
        self.threshold = Some(probability);
        self
    }

    /// Leaves out each example with this label. A class of that index is left out of averages too.
    #[must_use]
    pub fn ignore_index(mut self, label: i64) -> Self {
        self.ignore_index = Some(label);
        self
    }

    fn new(task: Task, predictions: PredictionKind) -> Self {
        Self { task, predictions, classes: None, threshold: None, ignore_index: None }
    }

    pub(crate) fn is_multiclass(&self) -> bool {
        self.task == Task::Multiclass
    }

    pub(crate) fn ignores_class(&self, class: usize) -> bool {
        self.is_multiclass() && self.ignore_index == Some(class as i64)
    }

    pub(crate) fn require_scores(&self) -> Result<()> {
        match self.predictions {
            PredictionKind::Labels => bad_setting("it needs logits or probabilities, not labels"),
            _ => Ok(()),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match (self.task, self.classes) {
            (_, Some(0)) => return bad_setting("`classes` is 0"),
            (Task::Binary, Some(1 | 3..)) => {
                return bad_setting("a binary problem has 2 `classes`");
            }
            _ => {}
        }
        match self.threshold {
            Some(_) if self.is_multiclass() || self.predictions == PredictionKind::Labels => {
                bad_setting("`threshold` applies only to binary and multi-label scores")
            }
            Some(threshold) if !(0.0..=1.0).contains(&threshold) => {
                bad_setting(format!("`threshold` is {threshold}, but must be from 0 to 1"))
            }
            _ => Ok(()),
        }
    }
}

impl Default for Problem {
    fn default() -> Self {
        Self::multiclass(PredictionKind::Logits)
    }
}

pub(crate) fn bad_setting<T>(reason: impl Into<String>) -> Result<T> {
    Err(Error::Setting(reason.into()))
}
