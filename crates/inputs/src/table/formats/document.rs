//! What every format is read into.

use std::fmt::Display;

/// A file as delimited text.
pub(in crate::table) struct Document {
    pub(in crate::table) text: String,
    /// The columns' names, if the format keeps them apart from the rows.
    pub(in crate::table) names: Option<Vec<String>>,
    /// Whether the text was written from another format, with commas.
    pub(in crate::table) is_converted: bool,
    /// Whether a column's numbers have a decimal point that their text alone would not prove.
    pub(in crate::table) has_decimal_points: bool,
    /// What messages call a position in the file: a line or a row.
    pub(in crate::table) unit: &'static str,
    pub(in crate::table) notes: Vec<String>,
}

impl Document {
    pub(super) fn delimited(text: String) -> Self {
        let (is_converted, has_decimal_points) = (false, false);
        Self {
            text,
            names: None,
            is_converted,
            has_decimal_points,
            unit: "line",
            notes: Vec::new(),
        }
    }
}

/// A library's error as part of a message. It may quote any bytes of the file.
pub(super) fn cause(error: impl Display) -> String {
    error.to_string().chars().filter(|c| !c.is_control()).take(150).collect()
}
