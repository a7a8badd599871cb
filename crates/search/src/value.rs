use derive_more::{Display, From};
use serde::{Deserialize, Serialize};

/// A parameter's value, whatever its type. It serialises as the bare value.
#[derive(Debug, Clone, PartialEq, Display, From, Serialize, Deserialize)]
#[serde(untagged, expecting = "a boolean, a number or a string")]
#[allow(missing_docs, reason = "the variants are named after their types")]
#[non_exhaustive]
pub enum Value {
    /// Python's `None`, which Optuna allows among choices.
    #[display("{}", "null")]
    Null,
    #[from]
    Bool(bool),
    #[from(i32, u32, i64)]
    Int(i64),
    // Unlike `Display`, this keeps the point of 1.0 and writes 1e-8 with an exponent.
    #[display("{_0:?}")]
    #[from]
    Float(f64),
    #[from(&str, String)]
    Text(String),
}

impl Value {
    /// The number, if this is an integer or a float.
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }
}
