use std::fmt::Display;

use gradkiln_backend::tch::TchError;

/// The result of an optimizer call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in setting up or stepping an optimizer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum Error {
    #[error("`{name}` must be {expected}, not {value}")]
    #[non_exhaustive]
    Setting { name: String, value: String, expected: String },

    #[error("the pattern `{pattern}` {reason}")]
    #[non_exhaustive]
    Pattern { pattern: String, reason: String },

    #[error("parameter groups: {0}")]
    Groups(String),

    #[error("the saved optimizer state does not fit: {0}")]
    BadState(String),

    #[error("L-BFGS {0}")]
    Lbfgs(String),

    #[error(transparent)]
    Backend(#[from] gradkiln_backend::Error),
}

impl Error {
    /// The error for a setting whose value is out of its range.
    pub fn setting(name: &str, value: impl Display, expected: &str) -> Self {
        Self::Setting { name: name.into(), value: value.to_string(), expected: expected.into() }
    }
}

impl From<TchError> for Error {
    fn from(error: TchError) -> Self {
        Self::Backend(error.into())
    }
}

pub(crate) fn require(holds: bool, name: &str, value: impl Display, expected: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::setting(name, value, expected)) }
}

pub(crate) fn non_negative(name: &str, value: f64) -> Result<()> {
    require(value >= 0.0 && value.is_finite(), name, value, "a finite number of at least 0")
}

pub(crate) fn positive(name: &str, value: f64) -> Result<()> {
    require(value > 0.0 && value.is_finite(), name, value, "a finite number above 0")
}

pub(crate) fn fraction(name: &str, value: f64) -> Result<()> {
    require((0.0..=1.0).contains(&value), name, value, "from 0 to 1")
}

/// A decay of 1 would never take in a gradient, and makes the bias correction divide by zero.
pub(crate) fn decay(name: &str, value: f64) -> Result<()> {
    require((0.0..1.0).contains(&value), name, value, "at least 0 and below 1")
}

pub(crate) fn decays<const N: usize>(name: &str, values: [f64; N]) -> Result<()> {
    values.into_iter().try_for_each(|value| decay(name, value))
}

pub(crate) fn at_least_one(name: &str, value: u64) -> Result<()> {
    require(value >= 1, name, value, "at least 1")
}

pub(crate) fn finite(name: &str, value: f64) -> Result<()> {
    require(value.is_finite(), name, value, "a finite number")
}

pub(crate) fn positive_pair(name: &str, values: [f64; 2]) -> Result<()> {
    values.into_iter().try_for_each(|value| positive(name, value))
}

pub(crate) fn optional_positive(name: &str, value: Option<f64>) -> Result<()> {
    value.map_or(Ok(()), |value| positive(name, value))
}

pub(crate) fn optional_decays(name: &str, values: Option<[f64; 2]>) -> Result<()> {
    values.map_or(Ok(()), |values| decays(name, values))
}
