//! Whether a target is classes or quantities.

/// Whole numbers with more values than this are classes only if the inputs show it.
pub(crate) const MOST_NUMBERED_CLASSES: usize = 20;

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
pub(crate) enum Guess {
    Settled(TaskKind),
    /// It takes the inputs to tell.
    Open {
        if_unsettled: Option<TaskKind>,
    },
}

impl Guess {
    /// Classes are whole numbers that repeat. Many of them may also be a count or a score, but
    /// hardly if a file types them as integers and they count up from 0 or 1.
    pub(crate) fn of(values: &[f64], are_typed_as_integers: bool) -> Self {
        let levels = distinct(values);
        let repeat = levels.len() <= (values.len() / 2).max(2);
        if !repeat || levels.iter().any(|level| level.fract() != 0.0) {
            return Self::Settled(TaskKind::Regress);
        }
        if levels.len() <= MOST_NUMBERED_CLASSES {
            return Self::Settled(TaskKind::Classify);
        }
        let counts_up = matches!(levels[..], [0.0..=1.0, .., last] if last <= levels.len() as f64);
        if are_typed_as_integers && counts_up {
            Self::Open { if_unsettled: Some(TaskKind::Classify) }
        } else if levels.len() * 3 <= values.len() {
            Self::Open { if_unsettled: None }
        } else {
            Self::Settled(TaskKind::Regress)
        }
    }
}

/// The words that follow the name of a target whose task the data cannot settle.
pub(crate) fn unsettled(values: &[f64]) -> String {
    format!(
        "has {} whole numbers that could be classes or a quantity: say which with `--task classify` or `--task regress`",
        distinct(values).len()
    )
}

/// Each value once, in rising order.
pub(crate) fn distinct(values: &[f64]) -> Vec<f64> {
    // Adding zero turns -0 into 0.
    let mut levels: Vec<_> = values.iter().map(|value| value + 0.0).collect();
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup();
    levels
}
