//! What an input column is. Every row counts, so that no seed changes it.

use super::Table;
use super::numbers::{Content, Notation, holds_codes, read_numbers};
use super::spelling::{is_missing, truth};
use super::unfit::{
    holds_dates, holds_serial_dates, is_id_or_free_text, is_numeric_id, shared_unit,
};
use super::vocabulary::{Census, Lookup};
use crate::Result;
use crate::notes::quoted;
use crate::numeric::is_constant;

#[derive(Clone, Debug)]
pub(super) enum ColumnKind {
    Numbers(Notation),
    /// With the reason, if it might have been numbers.
    Categories(Option<String>),
    /// With what the column has that makes it useless, and any reason why it is not numbers.
    LeftOut(&'static str, Option<String>),
}

impl ColumnKind {
    pub(super) fn of(table: &Table, column: usize) -> Result<Self> {
        match table.kinds[column].get() {
            Some(kind) => Ok(kind.clone()),
            None => Ok(Self::with_values(table, column)?.0),
        }
    }

    /// Also gives each row's number or the index of its category, and NaN where it has none.
    /// A column that is left out has no values.
    pub(super) fn with_values(table: &Table, column: usize) -> Result<(Self, Vec<f64>)> {
        let rows = Vec::from_iter(0..table.rows());
        let name = quoted(&table.names()[column]);
        let (kind, values) = match Content::of(table, column, &rows) {
            _ if holds_truths(table, column) => as_categories(table, column, &rows, None),
            Content::Numbers if holds_codes(table, column) => {
                let reason =
                    format!("{name} is read as codes and not numbers, for its leading zeros");
                as_categories(table, column, &rows, Some(reason))
            }
            Content::Numbers => as_numbers(table, column, &rows)?,
            _ if holds_dates(table, column, &rows) => (Self::LeftOut("dates", None), Vec::new()),
            content => {
                let cause = match content {
                    Content::Mixed(row) => Some(table.cite(row, column)),
                    _ => shared_unit(table, column, &rows)
                        .map(|unit| format!("its unit {}", quoted(unit))),
                };
                let reason = cause
                    .map(|cause| format!("{name} is read as text and not numbers, for {cause}"));
                as_categories(table, column, &rows, reason)
            }
        };
        Ok((table.kinds[column].get_or_init(|| kind).clone(), values))
    }
}

/// Whether every cell is false or true, and some say so in words.
pub(super) fn holds_truths(table: &Table, column: usize) -> bool {
    let cells =
        || (0..table.rows()).map(|row| table.at(row, column)).filter(|cell| !is_missing(cell));
    cells().all(|cell| truth(cell).is_some())
        && cells().any(|cell| cell.starts_with(char::is_alphabetic))
}

fn as_numbers(table: &Table, column: usize, rows: &[usize]) -> Result<(ColumnKind, Vec<f64>)> {
    let numbers = read_numbers(table, column, rows, None, &Notation::default())?;
    let present = Vec::from_iter(numbers.iter().flatten().copied());
    let reason = if present.len() == rows.len() && is_constant(&present) {
        "one value"
    } else if holds_serial_dates(&table.names()[column], &present) {
        "dates"
    } else if is_numeric_id(table, column, &present) {
        "ids"
    } else {
        let notation = Notation::of(&present);
        let value = |number: Option<f64>| {
            number.filter(|number| !notation.missing_codes.contains(number)).unwrap_or(f64::NAN)
        };
        let values = numbers.into_iter().map(value).collect();
        return Ok((ColumnKind::Numbers(notation), values));
    };
    Ok((ColumnKind::LeftOut(reason, None), Vec::new()))
}

fn as_categories(
    table: &Table,
    column: usize,
    rows: &[usize],
    reason: Option<String>,
) -> (ColumnKind, Vec<f64>) {
    let census = Census::of(table, column, rows);
    let fault = match census.values.len() {
        0 => "no values",
        1 if census.present == rows.len() => "one value",
        _ if is_id_or_free_text(&census) => "ids or free text",
        _ => {
            let lookup = Lookup::new(&census.values);
            let index = |&row: &usize| {
                lookup.find(table.at(row, column)).map_or(f64::NAN, |index| index as f64)
            };
            return (ColumnKind::Categories(reason), rows.iter().map(index).collect());
        }
    };
    (ColumnKind::LeftOut(fault, reason), Vec::new())
}
