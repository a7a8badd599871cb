//! The typed ranges that an objective asks for.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::{Distribution, Param, Value};

/// What [`Trial::suggest`](crate::Trial::suggest) takes: a distribution, and the type of its values.
pub trait Space: sealed::Sealed {
    /// The type that the objective receives.
    type Output;

    /// The distribution, as the study stores it.
    fn distribution(&self) -> Distribution;

    /// Converts a parameter that was drawn from [`Self::distribution`].
    #[doc(hidden)]
    fn output(self, param: &Param) -> Self::Output;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::IntRange {}
    impl Sealed for super::FloatRange {}
    impl<T> Sealed for super::Choice<T> {}
    impl Sealed for &super::Distribution {}
}

/// The integers of a range, with both ends.
pub fn int(range: RangeInclusive<i64>) -> IntRange {
    IntRange { low: *range.start(), high: *range.end(), step: 1, log: false }
}

/// The floats of a range, with both ends.
pub fn float(range: RangeInclusive<f64>) -> FloatRange {
    FloatRange { low: *range.start(), high: *range.end(), step: None, log: false }
}

/// One of several options, which have no order.
pub fn choice<T: Clone + Into<Value>>(options: impl IntoIterator<Item = T>) -> Choice<T> {
    Choice(options.into_iter().collect())
}

/// A range of integers, made by [`int`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct IntRange {
    /// The least value.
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
    /// The least value.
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

/// A list of options, made by [`choice`].
#[derive(Debug, Clone, PartialEq)]
#[must_use]
pub struct Choice<T>(Vec<T>);

impl Space for IntRange {
    type Output = i64;

    fn distribution(&self) -> Distribution {
        Distribution::Int(*self)
    }

    fn output(self, param: &Param) -> i64 {
        param.raw as i64
    }
}

impl Space for FloatRange {
    type Output = f64;

    fn distribution(&self) -> Distribution {
        Distribution::Float(*self)
    }

    fn output(self, param: &Param) -> f64 {
        param.raw
    }
}

impl<T: Clone + Into<Value>> Space for Choice<T> {
    type Output = T;

    fn distribution(&self) -> Distribution {
        Distribution::Choice(self.0.iter().cloned().map(Into::into).collect())
    }

    fn output(mut self, param: &Param) -> T {
        self.0.swap_remove(param.raw as usize)
    }
}

impl Space for &Distribution {
    type Output = Value;

    fn distribution(&self) -> Distribution {
        (*self).clone()
    }

    fn output(self, param: &Param) -> Value {
        param.value()
    }
}
