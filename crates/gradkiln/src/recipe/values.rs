//! Settings that are more than a number or a name.

use std::time::Duration;

use gradkiln_data::table::ColumnType;
use serde::{Deserialize, Serialize};
use toml::Value;

/// A number of examples, `"full"`, or `"auto"` for one that suits the data.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub(crate) enum BatchSize {
    Examples(usize),
    Full,
    Auto,
}

impl TryFrom<Value> for BatchSize {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Integer(examples @ 1..) => Ok(Self::Examples(examples as usize)),
            Value::String(text) if text.eq_ignore_ascii_case("full") => Ok(Self::Full),
            Value::String(text) if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            _ => Err(format!(
                "expected a whole number of at least 1, \"full\" or \"auto\", not {value}"
            )),
        }
    }
}

impl From<BatchSize> for Value {
    fn from(size: BatchSize) -> Self {
        match size {
            BatchSize::Examples(examples) => Self::Integer(examples as i64),
            BatchSize::Full => "full".into(),
            BatchSize::Auto => "auto".into(),
        }
    }
}

/// A number of epochs, or `"auto"` for one that suits the data.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub(crate) enum Epochs {
    Count(u64),
    Auto,
}

impl TryFrom<Value> for Epochs {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Integer(epochs @ 0..) => Ok(Self::Count(epochs as u64)),
            Value::String(text) if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            _ => Err(format!("expected a whole number or \"auto\", not {value}")),
        }
    }
}

impl From<Epochs> for Value {
    fn from(epochs: Epochs) -> Self {
        match epochs {
            Epochs::Count(epochs) => Self::Integer(epochs as i64),
            Epochs::Auto => "auto".into(),
        }
    }
}

/// A list, or its one item alone.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

/// A derived one would hide what is wrong with an item.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(deserializer)? {
            list @ Value::Array(_) => list.try_into().map(Self::More),
            item => item.try_into().map(Self::One),
        };
        items.map_err(|error| serde::de::Error::custom(error.message()))
    }
}

impl<T> OneOrMore<T> {
    pub(crate) fn as_slice(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::More(items) => items,
        }
    }
}

/// A column's name and what it holds, written as `zip=category`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct TypedColumn(pub(crate) String, pub(crate) ColumnType);

impl TryFrom<String> for TypedColumn {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let typed = text.rsplit_once('=').and_then(|(name, column_type)| {
            let column_type = Value::from(column_type.trim().to_lowercase()).try_into().ok()?;
            Some(Self(name.trim().into(), column_type))
        });
        typed.ok_or_else(|| format!("expected COLUMN=number, category, date or text, not {text:?}"))
    }
}

impl From<TypedColumn> for String {
    fn from(TypedColumn(name, column_type): TypedColumn) -> Self {
        format!("{name}={}", serde_json::json!(column_type).as_str().unwrap_or_default())
    }
}

/// Where the validation data comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub(crate) enum Validation {
    Fraction(f64),
    Path(String),
    Test,
    None,
}

impl TryFrom<Value> for Validation {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Float(0.0) | Value::Integer(0) => Ok(Self::None),
            Value::Float(fraction @ 0.0..1.0) => Ok(Self::Fraction(fraction)),
            Value::String(text) if text == "none" => Ok(Self::None),
            Value::String(text) if text == "test" => Ok(Self::Test),
            Value::String(path) => Ok(Self::Path(path)),
            _ => Err(format!(
                "expected a fraction between 0 and 1, a path, \"test\" or \"none\", not {value}"
            )),
        }
    }
}

impl From<Validation> for Value {
    fn from(validation: Validation) -> Self {
        match validation {
            Validation::Fraction(fraction) => fraction.into(),
            Validation::Path(path) => path.into(),
            Validation::Test => "test".into(),
            Validation::None => "none".into(),
        }
    }
}

/// A length of time, such as `"90s"` or `"2h"`. A bare number is seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub(crate) struct Time(pub(crate) Duration);

impl TryFrom<Value> for Time {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let time = match &value {
            Value::Integer(seconds) => u64::try_from(*seconds).ok().map(Duration::from_secs),
            Value::Float(seconds) => Duration::try_from_secs_f64(*seconds).ok(),
            // To `humantime`, `M` is a month.
            Value::String(text) => humantime::parse_duration(&text.to_lowercase()).ok(),
            _ => None,
        };
        time.map(Self).ok_or_else(|| {
            format!("expected a time such as \"90s\", \"15m\" or \"2h\", not {value}")
        })
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        humantime::format_duration(time.0).to_string()
    }
}

/// How parameters are sorted into groups.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GroupBy {
    None,
    WeightDecay,
    LayerDecay,
}

/// Which way a logged value is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WatchMode {
    /// Lower, as for a loss.
    Min,
    /// Higher, as for an accuracy.
    Max,
}

impl Epochs {
    pub(crate) fn count(self) -> Option<u64> {
        if let Self::Count(count) = self { Some(count) } else { None }
    }
}

impl BatchSize {
    /// The number of examples, which is `auto` if it follows the data.
    pub(crate) fn or(self, auto: usize) -> usize {
        match self {
            Self::Examples(examples) => examples,
            Self::Full => usize::MAX,
            Self::Auto => auto,
        }
    }
}
