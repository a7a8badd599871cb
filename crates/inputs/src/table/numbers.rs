//! Reading a column of numbers, with the decimal mark that the table shows.

use std::sync::OnceLock;

use super::cells::Table;
use super::decimal_mark::DecimalMark::{self, Point};
use super::decimal_mark::{MarkCounts, is_number, parse_plain};
use super::kind::NumberFormat;
use super::scan::scan;
use super::spelling::{is_missing_number, parse_bool};
use crate::Result;

/// Reads the cells of one column as numbers.
pub(super) struct NumberReader<'a> {
    table: &'a Table,
    column: usize,
    pub(super) mark: DecimalMark,
    format: &'a NumberFormat,
    /// The first that the column names, once any cell has named one.
    pub(super) currency: OnceLock<Option<&'static str>>,
}

impl<'a> NumberReader<'a> {
    pub(super) fn new(
        table: &'a Table,
        column: usize,
        trained: Option<DecimalMark>,
        format: &'a NumberFormat,
    ) -> Result<Self> {
        let mark = match table.detected.stated_mark {
            Some(mark) => mark,
            None => MarkCounts::of(table, column, format).decide(table, column, trained)?,
        };
        Ok(Self { table, column, mark, format, currency: OnceLock::new() })
    }

    /// The number in the `cell` of `row`, or NaN if it is missing or infinite.
    #[inline]
    pub(super) fn read(&self, row: usize, cell: &str) -> Result<f64> {
        match parse_plain(cell) {
            Some(value) if self.mark == Point && self.format.missing_codes.is_empty() => Ok(value),
            _ => self.read_formatted(row, cell),
        }
    }

    fn read_formatted(&self, row: usize, cell: &str) -> Result<f64> {
        let (cell, format) = (self.format.without_unit(cell), self.format);
        let reason = match self.mark.parse_amount(cell) {
            Some((_, Some(currency))) if currency != self.currency() => &format!(
                "is not in the column's currency, {}: convert the amounts to one",
                self.currency()
            ),
            Some((value, _)) if format.missing_codes.contains(&value) => return Ok(f64::NAN),
            Some((value, _)) => return Ok(value),
            None if format.is_boolean && parse_bool(cell).is_some() => {
                return Ok(parse_bool(cell).map_or(f64::NAN, f64::from));
            }
            None if is_missing_number(cell) => return Ok(f64::NAN),
            None if is_number(cell) => "has another decimal mark than the rest",
            None if cell.parse::<f64>().is_ok() => "is too large for a 32-bit float",
            None if row == 0 => "is not a number: correct it, or remove the row if it gives units",
            None => "is not a number: correct or empty the cell, or ignore the column",
        };
        Err(self.table.bad_cell(row, self.column, reason))
    }

    fn currency(&self) -> &str {
        let first =
            || self.table.cells(self.column).find_map(|cell| self.mark.parse_amount(cell)?.1);
        self.format
            .currency
            .as_deref()
            .or_else(|| *self.currency.get_or_init(first))
            .unwrap_or_default()
    }

    pub(super) fn read_all(&self, rows: impl ExactSizeIterator<Item = usize>) -> Result<Vec<f64>> {
        let mut values = Vec::with_capacity(rows.len());
        for (row, cell) in scan(self.table, self.column, rows) {
            values.push(self.read(row, cell)?);
        }
        Ok(values)
    }
}

/// Each row's number, or NaN where it is missing or infinite. Any other text is an error.
pub(super) fn read_numbers(
    table: &Table,
    column: usize,
    rows: &[usize],
    trained: Option<DecimalMark>,
    format: &NumberFormat,
) -> Result<Vec<f64>> {
    NumberReader::new(table, column, trained, format)?.read_all(rows.iter().copied())
}

pub(super) fn without_nan(values: &[f64]) -> Vec<f64> {
    let mut present = values.to_vec();
    present.retain(|value| !value.is_nan());
    present
}
