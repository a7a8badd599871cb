//! Detecting what a column writes beside its numbers: a unit or a currency.

use super::cells::Table;
use super::content::holds_booleans;
use super::decimal_mark::is_number;
use super::kind::{ColumnType, NumberFormat};
use super::numbers::NumberReader;
use super::plain_numbers::plain_numbers;
use super::spelling::is_missing;
use crate::Result;

/// The format of a column of numbers and each row's number, with any missing codes still in it.
pub(super) fn column_numbers(table: &Table, column: usize) -> Result<(NumberFormat, Vec<f64>)> {
    let mut format = NumberFormat::default();
    if let Some(values) = plain_numbers(table, column) {
        return Ok((format, values));
    }
    if table.detected.stated_types[column] == Some(ColumnType::Number) {
        format.unit = shared_unit(table, column).map(String::from);
        format.is_boolean = holds_booleans(table, column);
    }
    let reader = NumberReader::new(table, column, None, &format)?;
    let values = reader.read_all(0..table.rows())?;
    format.currency = reader.currency.into_inner().flatten().map(String::from);
    Ok((format, values))
}

/// The unit, such as the `mm` of `38.9 mm`, if the first values are all numbers with the same one.
pub(super) fn shared_unit(table: &Table, column: usize) -> Option<&str> {
    let mut units = table.cells(column).filter(|cell| !is_missing(cell)).take(100).map(|cell| {
        let (number, unit) = cell.split_at(cell.find(|c: char| c.is_alphabetic() || c == '°')?);
        (is_number(number.trim_end()) && !is_number(cell)).then_some(unit)
    });
    let unit = units.next()??;
    units.all(|other| other == Some(unit)).then_some(unit)
}
