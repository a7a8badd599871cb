//! Whether a column holds numbers, text, codes or booleans.

use std::collections::HashSet;

use super::cells::Table;
use super::decimal_mark::is_number;
use super::scan::{Dictionary, DistinctCell};
use super::spelling::{is_missing, is_missing_number, parse_bool};

/// The most values that a column of codes, such as `0`, `1`, `2` and `3+`, is taken to have.
const MAX_CODES: usize = 12;

/// What some rows of a column hold.
#[derive(PartialEq)]
pub(super) enum Content {
    /// Numbers, perhaps with a few typos, which are errors when they are read.
    Numbers,
    /// Numbers beside less text, or beside a few placeholder words. This row has the first word.
    Mixed(usize),
    Text,
}

impl Content {
    pub(super) fn of(table: &Table, column: usize, rows: &[usize]) -> Self {
        // A cell that repeats is examined once in each block.
        let cells = |rows: &[usize]| Dictionary::of(table, column, rows.iter().copied()).cells;
        Self::of_cells(rows.chunks(1 << 14).flat_map(cells))
    }

    pub(super) fn of_cells<'a>(cells: impl Iterator<Item = DistinctCell<'a>>) -> Self {
        let (mut numbers, mut words, mut first_word) = (0, 0, None);
        let [mut distinct_numbers, mut distinct_words] = [HashSet::new(), HashSet::new()];
        for DistinctCell { text: cell, first_row: row, count } in cells {
            let distinct = if is_number(cell) {
                numbers += count;
                &mut distinct_numbers
            } else if is_missing_number(cell) {
                continue;
            } else {
                words += count;
                first_word.get_or_insert(row);
                &mut distinct_words
            };
            if distinct.len() <= MAX_CODES {
                distinct.insert(cell);
            }
        }
        let are_many = distinct_numbers.len() + distinct_words.len() > MAX_CODES;
        let are_typos = words == 1 || (words * 10 <= numbers && are_many);
        let are_placeholders = distinct_numbers.len() > MAX_CODES && distinct_words.len() <= 3;
        match first_word {
            Some(row) if numbers <= words && are_placeholders => Self::Mixed(row),
            _ if numbers <= words => Self::Text,
            Some(row) if !are_typos => Self::Mixed(row),
            _ => Self::Numbers,
        }
    }
}

/// Whether every cell is false or true, and some say so in words.
pub(super) fn holds_booleans(table: &Table, column: usize) -> bool {
    let cells = || table.cells(column).filter(|cell| !is_missing(cell));
    cells().all(|cell| parse_bool(cell).is_some())
        && cells().any(|cell| cell.starts_with(char::is_alphabetic))
}

/// Whether a column is digits with zeros in front, as `007` and postal codes are and no quantity is.
pub(super) fn holds_codes(table: &Table, column: usize) -> bool {
    let (mut present, mut padded, mut lengths) = (0, 0, 0_u64);
    for cell in table.cells(column) {
        if !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()) {
            present += 1;
            padded += usize::from(cell.len() > 1 && cell.starts_with('0'));
            lengths |= 1 << cell.len().min(63);
        } else if !is_missing_number(cell) {
            return false;
        }
    }
    // One `05` among other lengths is a typo.
    padded > 0 && (lengths.count_ones() == 1 || padded * 20 >= present)
}
