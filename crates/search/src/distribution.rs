use std::fmt;

use crate::scale::Scale;
use crate::{Error, FloatRange, IntRange, Result, Value};

/// Optuna stores every parameter as a float, which holds integers and their half-way points up to here.
const MAX_INTEGER: u64 = 1 << 50;

/// The values that a parameter can take, for spaces that are known only at run time.
///
/// [`Trial::suggest`](crate::Trial::suggest) takes a `&Distribution` and returns a [`Value`].
#[derive(Debug, Clone, PartialEq, derive_more::From)]
#[non_exhaustive]
pub enum Distribution {
    /// Integers; see [`int`](crate::int).
    Int(IntRange),
    /// Floats; see [`float`](crate::float).
    Float(FloatRange),
    /// Options with no order.
    #[from(skip)]
    Choice(Vec<Value>),
}

impl Distribution {
    /// Checks the bounds, the step or the options. The error names the parameter `name`.
    pub fn check(&self, name: &str) -> Result<()> {
        self.problem().map_or(Ok(()), |why| Err(Error::param(name, format!("({self}) {why}"))))
    }

    fn problem(&self) -> Option<&'static str> {
        let stepped = match self {
            Self::Choice(options) => return problem_with_options(options),
            Self::Int(IntRange { low, high, .. })
                if low.unsigned_abs().max(high.unsigned_abs()) > MAX_INTEGER =>
            {
                return Some("must stay within ±2^50");
            }
            Self::Int(range) => range.step != 1,
            Self::Float(range) => range.step.is_some(),
        };
        let Scale { low, high, step, log } = self.scale();
        let problems = [
            (!(high - low).is_finite(), "must have a finite range"),
            (low > high, "starts above its end"),
            (step.is_some_and(|step| !(step > 0.0 && step.is_finite())), "needs a step above 0"),
            (step.is_some_and(|step| (high - low) / step > 4e15), "has too many steps"),
            (log && low <= 0.0, "is logarithmic, so it must start above 0"),
            (log && stepped, "cannot both be logarithmic and have a step"),
            (!self.scale().span().1.is_finite(), "has too long a step"),
        ];
        problems.into_iter().find_map(|(present, problem)| present.then_some(problem))
    }

    /// Validates, and lowers the end of a stepped range to its last value, as Optuna stores it.
    pub(crate) fn normalized(mut self, name: &str) -> Result<Self> {
        self.check(name)?;
        let last = self.scale().last();
        match &mut self {
            Self::Int(range) => range.high = last as i64,
            Self::Float(range) => range.high = last,
            Self::Choice(_) => {}
        }
        Ok(self)
    }

    /// Whether one name may stand for both in a study. As in Optuna, only bounds and steps may differ.
    pub(crate) fn is_compatible(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.log == b.log,
            (Self::Float(a), Self::Float(b)) => a.log == b.log,
            _ => self == other,
        }
    }

    /// The distribution as numbers. An option is its index.
    pub(crate) fn scale(&self) -> Scale {
        match *self {
            Self::Int(IntRange { low, high, step, log }) => {
                Scale { low: low as f64, high: high as f64, step: Some(step as f64), log }
            }
            Self::Float(FloatRange { low, high, step, log }) => Scale { low, high, step, log },
            Self::Choice(ref options) => {
                Scale { low: 0.0, high: options.len() as f64 - 1.0, step: Some(1.0), log: false }
            }
        }
    }

    /// The number that stands for `value`, if the distribution holds it.
    pub(crate) fn raw_of(&self, value: &Value) -> Option<f64> {
        let Self::Choice(options) = self else {
            return self.scale().snap(value.as_f64()?);
        };
        let same_number =
            |option: &Value| option.as_f64().is_some_and(|x| Some(x) == value.as_f64());
        let exact = options.iter().position(|option| option == value);
        exact.or_else(|| options.iter().position(same_number)).map(|index| index as f64)
    }
}

fn problem_with_options(options: &[Value]) -> Option<&'static str> {
    if options.is_empty() {
        Some("has no options")
    } else if options.iter().filter_map(Value::as_f64).any(|number| !number.is_finite()) {
        Some("has an option that is not finite")
    } else if (1..options.len()).any(|index| options[..index].contains(&options[index])) {
        Some("has the same option twice")
    } else {
        None
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (step, log) = match *self {
            Self::Int(IntRange { low, high, step, log }) => {
                write!(f, "integers {low} to {high}")?;
                ((step != 1).then_some(Value::Int(step)), log)
            }
            Self::Float(FloatRange { low, high, step, log }) => {
                write!(f, "floats {low:?} to {high:?}")?;
                (step.map(Value::Float), log)
            }
            Self::Choice(ref options) => {
                let options: Vec<_> = options.iter().map(Value::to_string).collect();
                return write!(f, "one of [{}]", options.join(", "));
            }
        };
        if let Some(step) = step {
            write!(f, ", step {step}")?;
        }
        f.write_str(if log { ", log" } else { "" })
    }
}
