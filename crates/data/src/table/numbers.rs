//! Columns of numbers.

use std::collections::HashSet;

use super::spelling::{is_missing_number, truth};
use super::{DecimalMark, Table};
use crate::Result;
use crate::notes::{listed, quoted};
use crate::numeric::missing_codes;

/// The most values that a column of codes, such as `0`, `1`, `2` and `3+`, is taken to have.
const MOST_CODES: usize = 12;

/// What some rows of a column hold.
pub(super) enum Content {
    /// Numbers, perhaps with a few slips that [`read_numbers`] refuses.
    Numbers,
    /// Numbers beside less text, or beside a few words that stand in for some. This row has the first.
    Mixed(usize),
    Text,
}

/// Whether a column is digits with zeros in front, as `007` and postal codes are and no quantity is.
pub(super) fn holds_codes(table: &Table, column: usize) -> bool {
    let (mut present, mut padded, mut lengths) = (0, 0, 0_u64);
    for cell in (0..table.rows()).map(|row| table.at(row, column)) {
        if !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()) {
            present += 1;
            padded += usize::from(cell.len() > 1 && cell.starts_with('0'));
            lengths |= 1 << cell.len().min(63);
        } else if !is_missing_number(cell) {
            return false;
        }
    }
    // One `05` among other lengths is a slip of the hand.
    padded > 0 && (lengths.count_ones() == 1 || padded * 20 >= present)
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

/// How a column writes its numbers, besides the decimal mark.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(super) struct Notation {
    /// The numbers that stand for a missing one, such as -9999.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) missing_codes: Vec<f64>,
    /// Whether it has only 0 and 1, which a later table may write as `False` and `True`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_boolean: bool,
}

impl Notation {
    pub(super) fn of(values: &[f64]) -> Self {
        let is_boolean = values.iter().all(|value| matches!(value, 0.0 | 1.0));
        Self { missing_codes: missing_codes(values), is_boolean }
    }

    /// A note on the codes of the column `name`, if it has any.
    pub(super) fn note(&self, name: &str) -> Option<String> {
        let codes =
            listed(self.missing_codes.iter().map(|code| format!("{code:?}").replace(".0", "")));
        (!codes.is_empty()).then(|| format!("read {codes} in {} as missing", quoted(name)))
    }
}

/// Each row's number, or `None` where it is missing or infinite. Any other text is an error.
pub(super) fn read_numbers(
    table: &Table,
    column: usize,
    rows: &[usize],
    trained: Option<DecimalMark>,
    notation: &Notation,
) -> Result<Vec<Option<f64>>> {
    let mark = DecimalMark::of_column(table, column, trained)?;
    let read = |&row: &usize| {
        let cell = table.at(row, column);
        let reason = match mark.parse(cell) {
            Some(value) => return Ok((!notation.missing_codes.contains(&value)).then_some(value)),
            None if notation.is_boolean && truth(cell).is_some() => {
                return Ok(truth(cell).map(f64::from));
            }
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
