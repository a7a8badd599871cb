//! Detecting the kind of an input column. Every row counts, so that no seed changes it.

use super::cells::Table;
use super::content::{Content, holds_booleans, holds_codes};
use super::kind::{ColumnKind, NumberFormat};
use super::numbers::read_numbers;
use super::unusable::{holds_dates, holds_serial_dates, is_numeric_id, shared_unit};
use super::vocabulary::{Lookup, ValueCounts};
use crate::Result;
use crate::messages::quoted;
use crate::numeric::is_constant;

pub(super) fn column_kind(table: &Table, column: usize) -> Result<ColumnKind> {
    match table.detected.kinds[column].get() {
        Some(kind) => Ok(kind.clone()),
        None => Ok(kind_and_values(table, column)?.0),
    }
}

/// Also gives each row's number or the index of its category, and NaN where it has none.
/// An unusable column has no values.
pub(super) fn kind_and_values(table: &Table, column: usize) -> Result<(ColumnKind, Vec<f64>)> {
    let (rows, name) = (table.all_rows(), table.quoted_name(column));
    let categories = |note| as_categories(table, column, &rows, note);
    let as_text = |cause| format!("{name} is read as text and not numbers, for {cause}");
    let (kind, values) = match Content::of(table, column, &rows) {
        _ if holds_booleans(table, column) => categories(None),
        Content::Numbers if holds_codes(table, column) => categories(Some(format!(
            "{name} is read as codes and not numbers, for its leading zeros"
        ))),
        Content::Numbers => as_numbers(table, column, &rows)?,
        _ if holds_dates(table, column) => (ColumnKind::Unusable("dates", None), Vec::new()),
        Content::Mixed(row) => categories(Some(as_text(table.cite(row, column)))),
        Content::Text => categories(
            shared_unit(table, column).map(|unit| as_text(format!("its unit {}", quoted(unit)))),
        ),
    };
    Ok((table.detected.kinds[column].get_or_init(|| kind).clone(), values))
}

fn as_numbers(table: &Table, column: usize, rows: &[usize]) -> Result<(ColumnKind, Vec<f64>)> {
    let numbers = read_numbers(table, column, rows, None, &NumberFormat::default())?;
    let present = Vec::from_iter(numbers.iter().flatten().copied());
    let reason = if present.len() == rows.len() && is_constant(&present) {
        "one value"
    } else if holds_serial_dates(&table.names()[column], &present) {
        "dates"
    } else if is_numeric_id(table, column, &present) {
        "ids"
    } else {
        let format = NumberFormat::of(&present);
        let value = |number: Option<f64>| {
            number.filter(|number| !format.missing_codes.contains(number)).unwrap_or(f64::NAN)
        };
        let values = numbers.into_iter().map(value).collect();
        return Ok((ColumnKind::Numbers(format), values));
    };
    Ok((ColumnKind::Unusable(reason, None), Vec::new()))
}

fn as_categories(
    table: &Table,
    column: usize,
    rows: &[usize],
    note: Option<String>,
) -> (ColumnKind, Vec<f64>) {
    let counts = ValueCounts::of(table, column, rows);
    let reason = match counts.values.len() {
        0 => "no values",
        1 if counts.present == rows.len() => "one value",
        _ if counts.is_id_or_free_text() => "ids or free text",
        _ => {
            let lookup = Lookup::new(&counts.values);
            let index = |cell| lookup.find(cell).map_or(f64::NAN, |index| index as f64);
            return (ColumnKind::Categories(note), table.cells(column).map(index).collect());
        }
    };
    (ColumnKind::Unusable(reason, note), Vec::new())
}
