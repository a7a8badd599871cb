use std::fmt::Display;

/// The result of a call to a study or a trial.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What an objective returns. Any error converts to it with `?`, a `TaskResult`'s too.
pub type ObjectiveResult<T = f64> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// What can go wrong in a search, and the ways in which a trial ends early.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("trial {trial} was pruned")]
    #[non_exhaustive]
    Pruned { trial: usize },

    #[error("trial {trial} was rejected, as it breaks `{constraint}`")]
    #[non_exhaustive]
    Rejected { trial: usize, constraint: String },

    #[error("trial {trial} was given back, to be run later")]
    #[non_exhaustive]
    GivenBack { trial: usize },

    #[error("trial {trial} was marked as lost, so it is no longer this worker's")]
    #[non_exhaustive]
    Lost { trial: usize },

    #[error("every point of the search space has been tried")]
    Exhausted,

    #[error("{count} trials in a row failed; the last, trial {trial}: {reason}")]
    #[non_exhaustive]
    Failing { count: usize, trial: usize, reason: String },

    #[error("the parameter `{name}` {reason}")]
    #[non_exhaustive]
    Param { name: String, reason: String },

    #[error("`{name}` must be {expected}, not {value}")]
    #[non_exhaustive]
    Setting { name: String, value: String, expected: String },

    #[error("the storage address {0}")]
    Address(String),

    #[error("the study `{name}` in {storage} {reason}")]
    #[non_exhaustive]
    Study { name: String, storage: String, reason: String },

    #[error("{storage}: {reason}")]
    #[non_exhaustive]
    Storage { storage: String, reason: String },

    #[error("cannot start a thread: {0}")]
    Thread(String),
}

impl Error {
    pub(crate) fn param(name: &str, reason: impl Display) -> Self {
        Self::Param { name: name.into(), reason: reason.to_string() }
    }

    /// The error for a setting whose value is out of its range.
    pub fn setting(name: &str, value: impl Display, expected: &str) -> Self {
        Self::Setting { name: name.into(), value: value.to_string(), expected: expected.into() }
    }

    pub(crate) fn unknown_name(setting: &str, name: &str, known: &[&str]) -> Self {
        Self::setting(setting, format!("`{name}`"), &format!("one of {}", known.join(", ")))
    }

    pub(crate) fn thread(error: std::io::Error) -> Self {
        Self::Thread(error.to_string())
    }
}

pub(crate) fn require(valid: bool, name: &str, value: impl Display, expected: &str) -> Result<()> {
    if valid { Ok(()) } else { Err(Error::setting(name, value, expected)) }
}

/// Every storage rejects the names that PostgreSQL cannot store.
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    let fits = (1..=512).contains(&name.chars().count()) && !name.contains('\0');
    require(fits, what, format_args!("{name:?}"), "1 to 512 characters long, and without NUL")
}

/// An error and its causes on one line, without the causes that its message already quotes.
pub(crate) fn describe(error: &dyn std::error::Error) -> String {
    let mut line = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    line
}
