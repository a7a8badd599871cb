//! Typed values as the text that a CSV file of them would have.

use std::borrow::Cow;
use std::fmt::Write;

use jiff::civil::{DateTime, Time};

use super::document::Document;
use crate::table::decimal_mark::DecimalMark::{Comma, Point};
use crate::table::size::{check_bytes, check_shape};

pub(super) enum Value<'a> {
    Missing,
    Text(Cow<'a, str>),
    /// Spelled with a decimal point, and without groups of thousands.
    Number(Cow<'a, str>),
    Integer(i128),
    Float(f32),
    Double(f64),
    Bool(bool),
    DateTime(DateTime),
}

impl Value<'_> {
    /// Without quotes, and without the time of day if that is midnight.
    pub(super) fn write(&self, out: &mut String) {
        _ = match self {
            Self::Text(text) | Self::Number(text) => out.write_str(text),
            Self::Integer(value) => write!(out, "{value}"),
            Self::Float(value) if !value.is_nan() => write!(out, "{value:?}"),
            Self::Double(value) if !value.is_nan() => write!(out, "{value:?}"),
            Self::Bool(value) => write!(out, "{value}"),
            Self::DateTime(at) if at.time() == Time::MIN => write!(out, "{}", at.date()),
            Self::DateTime(at) => write!(out, "{} {}", at.date(), at.time()),
            Self::Missing | Self::Float(_) | Self::Double(_) => Ok(()),
        };
    }
}

/// What the spelling of a column depends on. Each position is the end of a cell.
#[derive(Clone, Default)]
struct Column {
    /// Its first number such as `1.234`, which as text could be over a thousand.
    ambiguous: Option<usize>,
    /// Whether it has a number such as `0.5`, which proves the decimal mark.
    has_point: bool,
    /// Its dates, which get a time of day if another cell has one.
    midnights: Vec<usize>,
    has_time: bool,
}

/// Takes rows of any length, and gives them all the same.
#[derive(Default)]
pub(super) struct CsvWriter {
    text: String,
    columns: Vec<Column>,
    /// Where each row that has cells ends, and how many it has.
    rows: Vec<(usize, usize)>,
    /// The number of cells in the row being written.
    cells: usize,
    /// Whether any text reads as a number with a decimal comma.
    has_commas: bool,
}

impl CsvWriter {
    /// Adds a cell to the row, to the right of those that it has.
    pub(super) fn cell(&mut self, column: usize, value: &Value) -> Result<(), String> {
        if column >= self.columns.len() {
            check_shape(self.rows.len() + 1, column + 1)?;
            self.columns.resize(column + 1, Column::default());
        }
        self.text.extend(std::iter::repeat_n(',', column + 1 - self.cells.max(1)));
        self.cells = column + 1;
        let start = self.text.len();
        match value {
            Value::Text(text) if text.contains([',', '"', '\n', '\r']) => {
                self.text.extend(["\"", &text.replace('"', "\"\""), "\""]);
            }
            _ => value.write(&mut self.text),
        }
        let (state, end) = (&mut self.columns[column], self.text.len());
        match value {
            Value::Text(text) => self.has_commas = self.has_commas || has_decimal_comma(text),
            Value::DateTime(at) if at.time() == Time::MIN => state.midnights.push(end),
            Value::DateTime(_) => state.has_time = true,
            Value::Number(_) | Value::Float(_) | Value::Double(_) if !state.has_point => {
                let number = &self.text[start..];
                if number.contains('.') && Comma.parse(number).is_some() {
                    state.ambiguous.get_or_insert(end);
                } else {
                    state.has_point = number.contains('.');
                }
            }
            _ => {}
        }
        check_bytes(end as u64)
    }

    pub(super) fn end_row(&mut self) -> Result<(), String> {
        if self.cells > 0 {
            self.rows.push((self.text.len(), std::mem::take(&mut self.cells)));
        }
        self.text.push('\n');
        check_shape(self.rows.len(), self.columns.len())
    }

    /// The number of cells, with the empty ones.
    pub(super) fn area(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    pub(super) fn finish(self, names: Option<Vec<String>>, unit: &'static str) -> Document {
        let width = names.as_ref().map_or(self.columns.len(), Vec::len);
        let commas = ",".repeat(width);
        let mut insertions = Vec::new();
        for column in self.columns.iter().filter(|column| column.has_time) {
            insertions.extend(column.midnights.iter().map(|&end| (end, " 00:00:00")));
        }
        let undecided = self.columns.iter().filter(|column| !column.has_point);
        let ambiguous = Vec::from_iter(undecided.filter_map(|column| column.ambiguous));
        if self.has_commas {
            // No one mark suits this file, so a fourth decimal proves that of each column.
            insertions.extend(ambiguous.iter().map(|&end| (end, "0")));
        }
        let short = self.rows.iter().filter(|&&(_, cells)| cells < width);
        insertions.extend(short.map(|&(end, cells)| (end, &commas[cells..])));
        Document {
            text: inserted(self.text, insertions),
            names,
            is_converted: true,
            has_decimal_points: !ambiguous.is_empty() && !self.has_commas,
            unit,
            notes: Vec::new(),
        }
    }
}

fn has_decimal_comma(text: &str) -> bool {
    text.contains([',', '.'])
        && text.parse::<f64>().is_err()
        && Comma.parse(text.trim()).is_some_and(|value| Point.parse(text.trim()) != Some(value))
}

/// Insertions at the same position keep their order.
fn inserted(mut text: String, mut insertions: Vec<(usize, &str)>) -> String {
    if insertions.is_empty() {
        text.shrink_to_fit();
        return text;
    }
    insertions.sort_by_key(|&(position, _)| position);
    let added: usize = insertions.iter().map(|(_, new)| new.len()).sum();
    let (mut all, mut copied) = (String::with_capacity(text.len() + added), 0);
    for (position, new) in insertions {
        all.extend([&text[copied..position], new]);
        copied = position;
    }
    all + &text[copied..]
}
