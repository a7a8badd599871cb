//! Whether a target is for classification or regression.

use crate::numeric::distinct;

/// Whole numbers with more values than this are classes only if the inputs show it.
pub(crate) const MAX_NUMERIC_CLASSES: usize = 20;

/// What a model predicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TaskKind {
    /// One of several classes.
    Classify,
    /// A number.
    Regress,
}

/// What a target's values alone say of the task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TaskGuess {
    Certain(TaskKind),
    /// The inputs have to decide. If they cannot, the task is this default.
    Ambiguous(Option<TaskKind>),
}

impl TaskGuess {
    /// Classes are whole numbers that repeat. Many of them may also be a count or a score, but
    /// hardly if the file's type is an integer and they count up from 0 or 1.
    pub(crate) fn of(values: &[f64], is_integer_type: bool) -> Self {
        let levels = distinct(values);
        let repeat = levels.len() <= (values.len() / 2).max(2);
        let counts_up = matches!(levels[..], [0.0..=1.0, .., last] if last <= levels.len() as f64);
        if !repeat || levels.iter().any(|level| level.fract() != 0.0) {
            Self::Certain(TaskKind::Regress)
        } else if levels.len() <= MAX_NUMERIC_CLASSES {
            Self::Certain(TaskKind::Classify)
        } else if is_integer_type && counts_up {
            Self::Ambiguous(Some(TaskKind::Classify))
        } else if levels.len() * 3 <= values.len() {
            Self::Ambiguous(None)
        } else {
            Self::Certain(TaskKind::Regress)
        }
    }

    /// The task if the inputs say nothing.
    pub(crate) fn default_task(self) -> Option<TaskKind> {
        match self {
            Self::Certain(task) => Some(task),
            Self::Ambiguous(default) => default,
        }
    }
}

/// The words that follow the name of a target whose task the data cannot decide.
pub(crate) fn ambiguous_task(values: &[f64]) -> String {
    format!(
        "has {} whole numbers that could be classes or a quantity: say which with `--task classify` or `--task regress`",
        distinct(values).len()
    )
}
