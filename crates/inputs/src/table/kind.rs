//! What an input column can be.

use super::spelling::is_missing_number;

/// What a column holds, for [`Table::with_column_type`](super::Table::with_column_type).
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnType {
    /// A quantity.
    Number,
    /// One of a set of values, which have no order.
    Category,
    /// A date, a time of day, or both.
    Date,
    /// Free text.
    Text,
}

#[derive(Clone, Debug)]
pub(super) enum ColumnKind {
    Numbers(NumberFormat, Extent),
    Categories {
        /// Why it is not numbers, if it might have been.
        note: Option<String>,
        /// Whether most rows have a value of their own, so that one-hot inputs would cover few.
        is_sparse: bool,
    },
    Dates,
    Text,
    /// With any note on why it is not numbers.
    Unusable(Unusable, Option<String>),
}

/// What a sample of a column's numbers could miss.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub(super) extremes: [f64; 2],
    pub(super) has_missing: bool,
}

/// Why a column is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Unusable {
    Identifiers,
    SeldomRepeats,
    NoValues,
    OneValue,
}

impl Unusable {
    /// What the column has.
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Identifiers => "identifiers",
            Self::SeldomRepeats => "values that seldom repeat",
            Self::NoValues => "no values",
            Self::OneValue => "one value",
        }
    }
}

/// How a column writes its numbers, besides the decimal mark.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct NumberFormat {
    /// The numbers that stand for a missing one, such as -9999.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) missing_codes: Vec<f64>,
    /// Whether it has only 0 and 1, which a later table may write as `False` and `True`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_boolean: bool,
    /// What may follow each number, such as `mm`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) unit: Option<String>,
    /// The only currency that a cell may name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) currency: Option<String>,
}

impl NumberFormat {
    pub(super) fn without_unit<'a>(&self, cell: &'a str) -> &'a str {
        let number = self.unit.as_deref().and_then(|unit| cell.strip_suffix(unit));
        number.filter(|_| !is_missing_number(cell)).map_or(cell, str::trim_end)
    }
}
