//! Columns that say how to split or weigh the rows.

use super::cells::Table;
use super::dates::{DateReader, holds_dates};
use super::decimal_mark::is_number;
use super::kind::ColumnType;
use super::number_format::column_numbers;
use super::scan::{Dictionary, scan};
use super::spelling::is_missing_number;
use super::vocabulary::{Lookup, ValueCounts};
use crate::{Result, check_indices};

impl Table {
    /// A group number for each of the `rows`. Spellings that are one category are one group.
    pub fn groups(&self, name: &str, rows: &[usize]) -> Result<Vec<usize>> {
        check_indices(rows, self.rows())?;
        let column = self.column(name)?;
        let counts = ValueCounts::of_dictionary(&Dictionary::of(self, column, 0..self.rows()));
        let lookup = Lookup::new(&counts.values);
        let missing = |row| self.bad_cell(row, column, "is missing, and every row needs a group");
        let group = |(row, cell)| lookup.find(cell).ok_or_else(|| missing(row));
        scan(self, column, rows.iter().copied()).map(group).collect()
    }

    /// A value to sort each of the `rows` by: its number, or its date and time in seconds.
    pub fn sort_keys(&self, name: &str, rows: &[usize]) -> Result<Vec<f64>> {
        check_indices(rows, self.rows())?;
        let column = self.column(name)?;
        let is_date = self.detected.stated_types[column] == Some(ColumnType::Date);
        let rule = "every row needs a number or a date to be ordered by";
        let keys = match is_date || holds_dates(self, column) {
            true => DateReader::new(self, column, None)?.instants(rows.iter().copied())?,
            false => self.numbers_of(column, rows, rule)?,
        };
        match keys.iter().position(|key| key.is_nan()) {
            Some(index) => {
                Err(self.bad_cell(rows[index], column, &format!("is missing, and {rule}")))
            }
            None => Ok(keys),
        }
    }

    /// The weight of each of the `rows`, which must be finite and not negative.
    pub fn weights(&self, name: &str, rows: &[usize]) -> Result<Vec<f64>> {
        check_indices(rows, self.rows())?;
        let column = self.column(name)?;
        let rule = "a weight must be a finite number of 0 or more";
        let weights = self.numbers_of(column, rows, rule)?;
        let Some(index) = weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) else {
            return Ok(weights);
        };
        let cause = match self.at(rows[index], column).parse().is_ok_and(f64::is_infinite) {
            true => "infinite",
            false if weights[index].is_nan() => "missing",
            false => "negative",
        };
        let reason = format!("is {cause}, and {rule}");
        Err(self.bad_cell(rows[index], column, &reason))
    }

    fn numbers_of(&self, column: usize, rows: &[usize], rule: &str) -> Result<Vec<f64>> {
        // The usual advice for a word, to empty the cell, does not help here.
        let (_, numbers) = column_numbers(self, column).map_err(|error| {
            let word =
                self.cells(column).position(|cell| !is_number(cell) && !is_missing_number(cell));
            match word.filter(|_| self.detected.stated_types[column].is_none()) {
                Some(row) => self.bad_cell(row, column, &format!("is not a number, and {rule}")),
                None => error,
            }
        })?;
        Ok(rows.iter().map(|&row| numbers[row]).collect())
    }
}
