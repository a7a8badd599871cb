//! Reading the cells of a target column, in training and in later tables.

use super::cells::Table;
use super::decimal_mark::{DecimalMark, is_number};
use super::kind::NumberFormat;
use super::numbers::read_numbers;
use super::scan::scan;
use super::spelling::is_missing_number;
use super::vocabulary::Lookup;
use crate::messages::suggestion;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) struct TargetCells<'a> {
    pub(super) table: &'a Table,
    pub(super) column: usize,
}

impl TargetCells<'_> {
    pub(super) fn rows_with_classes(self, classes: &[String]) -> Result<Vec<usize>> {
        let lookup = Lookup::new(classes);
        let are_numbers = classes.iter().all(|class| is_number(class));
        let is_missing = |cell| lookup.is_missing(cell) || (are_numbers && is_missing_number(cell));
        let cells = scan(self.table, self.column, 0..self.table.rows());
        self.some_rows(cells.filter(|(_, cell)| !is_missing(cell)).map(|(row, _)| row))
    }

    pub(super) fn rows_with_values(
        self,
        trained: Option<DecimalMark>,
        format: &NumberFormat,
    ) -> Result<Vec<usize>> {
        let numbers =
            read_numbers(self.table, self.column, &self.table.all_rows(), trained, format)?;
        self.some_rows((0..numbers.len()).filter(|&row| !numbers[row].is_nan()))
    }

    fn some_rows(self, rows: impl Iterator<Item = usize>) -> Result<Vec<usize>> {
        let rows = Vec::from_iter(rows);
        if rows.is_empty() { Err(self.error("has no values")) } else { Ok(rows) }
    }

    pub(super) fn labels(self, rows: &[usize], classes: &[String]) -> Result<Vec<i64>> {
        let lookup = Lookup::new(classes);
        let label = |(row, cell)| {
            lookup.find(cell).map(|label| label as i64).ok_or_else(|| {
                let reason =
                    format!("is not a class of the training data; {}", suggestion(cell, classes));
                self.table.bad_cell(row, self.column, &reason)
            })
        };
        scan(self.table, self.column, rows.iter().copied()).map(label).collect()
    }

    pub(super) fn values(
        self,
        rows: &[usize],
        trained: Option<DecimalMark>,
        format: &NumberFormat,
    ) -> Result<Vec<f64>> {
        let numbers = read_numbers(self.table, self.column, rows, trained, format)?;
        match numbers.iter().position(|number| number.is_nan()) {
            Some(index) => Err(self.table.bad_cell(rows[index], self.column, "is no target")),
            None => Ok(numbers),
        }
    }

    pub(super) fn error(self, reason: &str) -> Error {
        let name = self.table.quoted_name(self.column);
        Error::bad_file(&self.table.path, format!("the target column {name} {reason}"))
    }
}
