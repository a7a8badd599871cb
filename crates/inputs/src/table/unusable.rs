//! Columns that a model could only memorise.

use std::collections::HashSet;

use super::cells::{Table, default_name};
use super::dates::is_date;
use super::decimal_mark::is_number;
use super::spelling::{is_missing, name_key};

const ID_WORDS: [&str; 7] = ["id", "uuid", "guid", "key", "no", "nr", "number"];

/// What tools call a table's index, without letter case and underscores.
const INDEX_NAMES: [&str; 9] =
    ["index", "idx", "level0", "indexlevel0", "row", "rownum", "rownames", "#", "...1"];

/// Whether a column of numbers is an index, counts the rows, or is named as an id and hardly repeats.
///
/// Distinct values alone do not tell, as prices and populations are distinct too.
pub(super) fn is_numeric_id(table: &Table, column: usize, values: &[f64]) -> bool {
    if values.len() < 2 || values.iter().any(|value| value.fract() != 0.0) {
        return false;
    }
    let name = &table.names()[column];
    let (key, is_unnamed) = (name_key(name), *name == default_name(column));
    // pandas writes its index first and with no name, and reads that as `Unnamed: 0`.
    if (is_unnamed && column == 0) || key.starts_with("unnamed:0") {
        return true;
    }
    let is_named = is_unnamed
        || key.starts_with("unnamed:")
        || INDEX_NAMES.contains(&key.as_str())
        || ID_WORDS.contains(&last_word(name).as_str());
    let distinct = || values.iter().map(|value| value.to_bits()).collect::<HashSet<_>>().len();
    // An index starts again where tables were joined.
    let rises = || values.array_windows().filter(|[before, after]| after > before).count();
    let is_index = || distinct() > 31 && rises() * 10 > values.len() * 9;
    counts_rows(table, column) || (is_named && (distinct() * 10 > values.len() * 9 || is_index()))
}

fn counts_rows(table: &Table, column: usize) -> bool {
    let counts_from = |first: u32| {
        table.cells(column).zip(first..).all(|(cell, n)| cell.parse() == Ok(f64::from(n)))
    };
    // In a short table it may be chance, and beside the target alone it is the `x` of a curve.
    table.rows() >= 10 && table.names().len() > 2 && (counts_from(0) || counts_from(1))
}

/// The `id` of `user_id`, `User ID` and `userId`.
fn last_word(name: &str) -> String {
    let word = name.split(|c: char| !c.is_alphanumeric()).rfind(|word| !word.is_empty());
    let word = word.unwrap_or_default();
    let is_camel_case = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    word[word.as_bytes().windows(2).rposition(is_camel_case).map_or(0, |at| at + 1)..]
        .to_lowercase()
}

/// Whether the first values are all dates. As categories, they would never recur in later data.
pub(super) fn holds_dates(table: &Table, column: usize) -> bool {
    let mut cells = first_values(table, column).peekable();
    cells.peek().is_some() && cells.all(is_date)
}

/// The unit, such as the `mm` of `38.9 mm`, if the first values are all numbers with the same one.
pub(super) fn shared_unit(table: &Table, column: usize) -> Option<&str> {
    let mut units = first_values(table, column).map(|cell| {
        let (number, unit) = cell.split_at(cell.find(|c: char| c.is_alphabetic() || c == '°')?);
        is_number(number.trim_end()).then_some(unit)
    });
    let unit = units.next()??;
    units.all(|other| other == Some(unit)).then_some(unit)
}

fn first_values(table: &Table, column: usize) -> impl Iterator<Item = &str> {
    table.cells(column).filter(|cell| !is_missing(cell)).take(100)
}

/// Whether numbers under a name with the word "date" are a spreadsheet's days, from 1927 to 2119.
pub(super) fn holds_serial_dates(name: &str, values: &[f64]) -> bool {
    name.split(|c: char| !c.is_alphabetic()).any(|word| last_word(word) == "date")
        && values.iter().all(|value| (10_000.0..80_000.0).contains(value))
}
