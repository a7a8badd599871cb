//! What an input column can be.

use crate::numeric::missing_codes;

#[derive(Clone, Debug)]
pub(super) enum ColumnKind {
    Numbers(NumberFormat),
    /// With a note, if it might have been numbers.
    Categories(Option<String>),
    /// With what the column has that makes it useless, and any note on why it is not numbers.
    Unusable(&'static str, Option<String>),
}

/// How a column writes its numbers, besides the decimal mark.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct NumberFormat {
    /// The numbers that stand for a missing one, such as -9999.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) missing_codes: Vec<f64>,
    /// Whether it has only 0 and 1, which a later table may write as `False` and `True`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_boolean: bool,
}

impl NumberFormat {
    pub(super) fn of(values: &[f64]) -> Self {
        let is_boolean = values.iter().all(|value| matches!(value, 0.0 | 1.0));
        Self { missing_codes: missing_codes(values), is_boolean }
    }
}
