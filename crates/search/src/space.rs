//! What an objective can ask for, and the type that it gets.

use crate::{Distribution, FloatRange, IntRange, Param, Value};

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

/// One of several options, which have no order.
pub fn choice<T: Clone + Into<Value>>(options: impl IntoIterator<Item = T>) -> Choice<T> {
    Choice(options.into_iter().collect())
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
