//! Ranges of integers and floats.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The integers of a range, with both ends.
pub fn int(range: RangeInclusive<i64>) -> IntRange {
    IntRange { low: *range.start(), high: *range.end(), step: 1, log: false }
}

/// The floats of a range, with both ends.
pub fn float(range: RangeInclusive<f64>) -> FloatRange {
    FloatRange { low: *range.start(), high: *range.end(), step: None, log: false }
}

/// A range of integers, made by [`int`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct IntRange {
    /// The lowest value.
    pub low: i64,
    /// No value is greater.
    pub high: i64,
    /// The distance between neighbouring values.
    pub step: i64,
    /// Whether the range is searched on a logarithmic scale.
    pub log: bool,
}

impl IntRange {
    /// Searches on a logarithmic scale. The range must start at 1 or above, and have no step.
    pub fn log(self) -> Self {
        Self { log: true, ..self }
    }

    /// Keeps only `low`, `low + step`, and so on.
    pub fn step(self, step: i64) -> Self {
        Self { step, ..self }
    }
}

/// A range of floats, made by [`float`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct FloatRange {
    /// The lowest value.
    pub low: f64,
    /// No value is greater.
    pub high: f64,
    /// The distance between neighbouring values, unless the range is continuous.
    pub step: Option<f64>,
    /// Whether the range is searched on a logarithmic scale.
    pub log: bool,
}

impl FloatRange {
    /// Searches on a logarithmic scale. The range must start above 0, and have no step.
    pub fn log(self) -> Self {
        Self { log: true, ..self }
    }

    /// Keeps only `low`, `low + step`, and so on.
    pub fn step(self, step: f64) -> Self {
        Self { step: Some(step), ..self }
    }
}
