//! Telling a last row of totals from one about a shop called Total.

use super::cells::Table;
use super::decimal_mark::{DecimalMark, is_number};
use super::record::Record;
use super::spelling::is_missing_number;

const TOTAL_WORDS: [&str; 8] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal"];

/// Whether `last` starts with a word for a total, and is unlike the rows of `table` above it.
pub(super) fn are_totals(last: &Record, table: &Table) -> bool {
    let width = table.names().len();
    let cells = Vec::from_iter(last.cells().take(width));
    let Some(first) = cells.iter().position(|cell| !cell.is_empty()) else { return false };
    let above = |column| table.cells(column);
    let word = cells[first].trim_end_matches(':').to_lowercase();
    if table.rows() < 2
        || !TOTAL_WORDS.contains(&word.as_str())
        || above(first).any(|cell| cell == cells[first])
    {
        return false;
    }

    let is_numeric = |cell| is_number(cell) || is_missing_number(cell);
    let stands_among_numbers = above(first).all(is_numeric);
    let has_new_gap = (0..cells.len())
        .any(|column| cells[column].is_empty() && above(column).all(|cell| !cell.is_empty()));
    let has_sum = || (0..cells.len()).any(|column| is_sum(cells[column], table, column));
    let has_words = cells[first + 1..].iter().any(|cell| !is_numeric(cell));
    cells.len() < width || stands_among_numbers || (!has_words && (has_new_gap || has_sum()))
}

/// With either decimal mark, and as rounded as a spreadsheet may show it.
fn is_sum(cell: &str, table: &Table, column: usize) -> bool {
    [DecimalMark::Point, DecimalMark::Comma].into_iter().any(|mark| {
        let terms =
            || table.cells(column).filter_map(|cell| mark.parse(cell)).filter(|&x| x != 0.0);
        let is_near = |total: f64| (total - terms().sum::<f64>()).abs() <= 2e-3 * total.abs();
        mark.parse(cell).is_some_and(is_near) && terms().nth(1).is_some()
    })
}
