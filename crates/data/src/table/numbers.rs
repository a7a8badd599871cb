//! Columns of numbers.

use std::collections::HashSet;

use super::spelling::is_missing_number;
use super::{DecimalMark, Table};
use crate::Result;

/// The most values that a column of codes, such as `0`, `1`, `2` and `3+`, is taken to have.
const MOST_CODES: usize = 12;

/// The mean and standard deviation of a column's training rows.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Scale {
    /// What is subtracted first.
    pub mean: f64,
    /// What the rest is divided by. It is 1 if all values are equal.
    pub std: f64,
}

impl Scale {
    pub(super) fn fit(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        let has_spread = variance > 0.0 && !are_equal(values);
        Self { mean, std: if has_spread { variance.sqrt() } else { 1.0 } }
    }

    pub(super) fn apply(&self, value: f64) -> f64 {
        (value - self.mean) / self.std
    }

    /// A standardised value, such as a model's prediction, in the column's own units.
    pub fn restore(&self, standardised: f64) -> f64 {
        standardised * self.std + self.mean
    }
}

pub(super) fn are_equal(values: &[f64]) -> bool {
    values.iter().all(|value| *value == values[0])
}

/// What some rows of a column hold.
pub(super) enum Content {
    /// Numbers, perhaps with a few slips that [`read_numbers`] refuses.
    Numbers,
    /// Numbers beside less text, or beside a few words that stand in for some. This row has the first.
    Mixed(usize),
    Text,
}

impl Content {
    pub(super) fn of(table: &Table, column: usize, rows: &[usize]) -> Self {
        let (mut numbers, mut words, mut first_word) = (0, 0, None);
        let [mut distinct_numbers, mut distinct_words] = [HashSet::new(), HashSet::new()];
        for &row in rows {
            let cell = table.at(row, column);
            let distinct = if DecimalMark::either_reads(cell) {
                numbers += 1;
                &mut distinct_numbers
            } else if is_missing_number(cell) {
                continue;
            } else {
                words += 1;
                first_word.get_or_insert(row);
                &mut distinct_words
            };
            if distinct.len() <= MOST_CODES {
                distinct.insert(cell);
            }
        }
        let are_many = distinct_numbers.len() + distinct_words.len() > MOST_CODES;
        let are_slips = words == 1 || (words * 10 <= numbers && are_many);
        let are_stand_ins = distinct_numbers.len() > MOST_CODES && distinct_words.len() <= 3;
        match first_word {
            Some(row) if numbers <= words && are_stand_ins => Self::Mixed(row),
            _ if numbers <= words => Self::Text,
            Some(row) if !are_slips => Self::Mixed(row),
            _ => Self::Numbers,
        }
    }
}

/// Each row's number, or `None` where it is missing or infinite. Any other text is an error.
pub(super) fn read_numbers(
    table: &Table,
    column: usize,
    rows: &[usize],
    trained: Option<DecimalMark>,
) -> Result<Vec<Option<f64>>> {
    let mark = DecimalMark::of_column(table, column, trained)?;
    let read = |&row: &usize| {
        let cell = table.at(row, column);
        let reason = match mark.parse(cell) {
            Some(value) => return Ok(Some(value)),
            None if is_missing_number(cell) => return Ok(None),
            None if DecimalMark::either_reads(cell) => "has another decimal mark than the rest",
            None if cell.parse::<f64>().is_ok() => "is too large for a 32-bit float",
            None if row == 0 => "is not a number: correct it, or remove the row if it gives units",
            None => "is not a number: correct or empty the cell, or ignore the column",
        };
        Err(table.bad_cell(row, column, reason))
    };
    rows.iter().map(read).collect()
}
