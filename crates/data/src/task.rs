//! Whether a target is classes or quantities.

/// Whole numbers with more values than this are taken for quantities.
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

impl TaskKind {
    /// Labels are whole, repeat and are few. Those that a file types as integers may be many, if
    /// they count up from 0 or 1.
    pub(crate) fn guess(values: &[f64], are_typed_as_integers: bool) -> Self {
        let levels = distinct(values);
        let counts_up = matches!(levels[..], [0.0..=1.0, .., last] if last <= levels.len() as f64);
        let are_few = levels.len() <= MOST_NUMBERED_CLASSES || (are_typed_as_integers && counts_up);
        let repeat = levels.len() <= (values.len() / 2).max(2);
        let are_whole = levels.iter().all(|level| level.fract() == 0.0);
        if are_whole && repeat && are_few { Self::Classify } else { Self::Regress }
    }
}

/// Each value once, in rising order.
pub(crate) fn distinct(values: &[f64]) -> Vec<f64> {
    // Adding zero turns -0 into 0.
    let mut levels: Vec<_> = values.iter().map(|value| value + 0.0).collect();
    levels.sort_unstable_by(f64::total_cmp);
    levels.dedup();
    levels
}
