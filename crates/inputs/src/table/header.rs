//! Telling a header from a row of data.

use super::cells::Table;
use super::content::Content;
use super::dates::is_date;
use super::decimal_mark::{is_number, parse_number};
use super::spelling::{is_missing, is_missing_number};
use super::vocabulary::ValueCounts;

const ROWS_COMPARED: usize = 1000;

/// Whether the `cells` that were taken for the header of `table` are its first row.
pub(super) fn is_data(cells: &[&str], table: &Table) -> bool {
    let cells = &cells[..table.names().len()];
    if are_numbered(cells) {
        return false;
    }
    let rows = Vec::from_iter(0..table.rows().min(ROWS_COMPARED));
    let mut has_a_value = false;
    for (column, cell) in cells.iter().enumerate().filter(|(_, cell)| !is_missing(cell)) {
        match is_value_of(table, column, &rows, cell) {
            Some(false) => return false,
            is_value => has_a_value |= is_value.is_some(),
        }
    }
    has_a_value
}

/// Whether `cell` is like those in `rows` of a column. Names and free text cannot tell.
fn is_value_of(table: &Table, column: usize, rows: &[usize], cell: &str) -> Option<bool> {
    if is_number(cell) || is_date(cell) {
        let is_alike = |below| is_number(below) || is_date(below);
        return Some(rows.iter().any(|&row| is_alike(table.at(row, column))));
    }
    if Content::of(table, column, rows) == Content::Numbers {
        return Some(is_missing_number(cell));
    }
    if table.cells(column).any(|other| other == cell) {
        return Some(true);
    }
    let counts = ValueCounts::of(table, column, rows);
    let holds_dates = counts.values.first().is_some_and(|value| is_date(value));
    (holds_dates || counts.values.len() * 10 <= counts.present).then_some(false)
}

/// Whether the numbers among the names count, as pandas' own names and years do, or rise for long,
/// as wavelengths do.
fn are_numbered(cells: &[&str]) -> bool {
    let numbers = Vec::from_iter(cells.iter().filter_map(|cell| parse_number(cell)));
    let steps = Vec::from_iter(numbers.array_windows().map(|[before, after]| after - before));
    match steps[..] {
        [] => cells.first().is_some_and(|&first| first == "0") && cells.len() == 1,
        [1.0] => numbers[0] == 0.0 || (1900.0..2100.0).contains(&numbers[0]),
        [_] => false,
        [first, ..] if steps.len() < 7 => first >= 1.0 && steps.iter().all(|&step| step == first),
        _ => steps.iter().all(|&step| step > 0.0) || steps.iter().all(|&step| step < 0.0),
    }
}

/// Whether the `rows` that equal the header, such as `0,1,2`, have a value of its column in each cell.
pub(super) fn could_be_a_row(names: &[&str], table: &Table, rows: &[usize]) -> bool {
    let others = || (0..table.rows()).filter(|row| rows.binary_search(row).is_err());
    names.iter().enumerate().all(|(column, &name)| {
        let mut cells = others().map(|row| table.at(row, column));
        if is_number(name) { cells.any(is_number) } else { cells.any(|cell| cell == name) }
    })
}
