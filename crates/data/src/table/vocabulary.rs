//! The distinct values of a text column.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Table;
use super::spelling::{is_missing, truth, value_key};

/// A spelling that is this many times rarer than a like one is a slip. Otherwise both are meant,
/// as the classes `a` and `A` are.
const SLIP_RARITY: usize = 4;

pub(super) struct Census<'a> {
    /// The values, commonest first.
    pub(super) values: Vec<&'a str>,
    /// Each slip, and the value that it counts as.
    pub(super) slips: Vec<(&'a str, &'a str)>,
    /// The number of rows that have a value.
    pub(super) present: usize,
}

impl<'a> Census<'a> {
    pub(super) fn of(table: &'a Table, column: usize, rows: &[usize]) -> Self {
        let mut counts = HashMap::<_, usize>::new();
        for &row in rows {
            *counts.entry(table.at(row, column)).or_default() += 1;
        }
        let (absent, mut counts): (Vec<_>, Vec<_>) =
            counts.into_iter().partition(|(cell, _)| is_missing(cell));
        let meant = Vec::from_iter(absent.into_iter().filter(|&word| is_a_value(word, &counts)));
        counts.extend(meant);
        counts.sort_unstable_by_key(|&(cell, count)| (Reverse(count), cell));

        let present = counts.iter().map(|(_, count)| count).sum();
        let mut census = Self { values: Vec::new(), slips: Vec::new(), present };
        // Single letters may well be four categories.
        let is_truth =
            |cell: &str| truth(cell).is_some() && !matches!(cell.as_bytes(), [b'A'..=b'z']);
        let are_truths = counts.iter().all(|(cell, _)| is_truth(cell));
        let mut commonest = HashMap::new();
        for (cell, count) in counts {
            let key = if are_truths { format!("{:?}", truth(cell)) } else { value_key(cell) };
            let (usual, usual_count) = *commonest.entry(key).or_insert((cell, count));
            if usual != cell && (are_truths || count * SLIP_RARITY <= usual_count) {
                census.slips.push((cell, usual));
            } else {
                census.values.push(cell);
            }
        }
        census
    }
}

/// Whether a word for a missing cell is meant as a value, as `NA` is beside `EU` and `AS`.
fn is_a_value((word, count): (&str, usize), others: &[(&str, usize)]) -> bool {
    let is_letters = |cell: &str| !cell.is_empty() && cell.chars().all(char::is_alphabetic);
    let is_text = |cell: &str| cell.chars().any(char::is_alphabetic) && truth(cell).is_none();
    let texts = others.iter().filter(|(cell, _)| is_text(cell)).count();
    if !is_letters(word) || texts * 2 <= others.len() {
        return false;
    }
    let capitals = |cell: &str| Vec::from_iter(cell.chars().map(char::is_uppercase));
    let is_alike = |cell: &str| is_letters(cell) && capitals(cell) == capitals(word);
    let alike =
        others.iter().filter(|(cell, _)| cell.len() == word.len() && is_alike(cell)).count();
    let is_code = word.len() == 2 && alike * 4 >= others.len();
    // North America beside `Europe` and `APAC` is as common as they are, and a gap seldom is.
    let present: usize = others.iter().map(|(_, count)| count).sum();
    is_code || (word == "NA" && others.len() <= 10 && count * 2 * others.len() >= present)
}

/// Finds a cell among values: by its exact spelling, or else by a like one.
pub(super) struct Lookup<'a> {
    exact: HashMap<&'a str, usize>,
    by_key: HashMap<String, usize>,
    /// The values that stand for false and true, if there are no others.
    by_truth: HashMap<bool, usize>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(values: &'a [impl AsRef<str>]) -> Self {
        let places = || values.iter().map(AsRef::as_ref).enumerate().rev();
        let truths = places().map(|(place, value)| Some((truth(value)?, place)));
        let by_truth = truths.collect::<Option<HashMap<_, _>>>();
        Self {
            exact: places().map(|(place, value)| (value, place)).collect(),
            by_key: places().map(|(place, value)| (value_key(value), place)).collect(),
            by_truth: by_truth.filter(|found| found.len() == values.len()).unwrap_or_default(),
        }
    }

    /// Whether `cell` is a word for a missing one, and not one of the values.
    pub(super) fn is_missing(&self, cell: &str) -> bool {
        is_missing(cell) && !self.exact.contains_key(cell)
    }

    pub(super) fn find(&self, cell: &str) -> Option<usize> {
        let alike =
            || self.by_key.get(&value_key(cell)).or_else(|| self.by_truth.get(&truth(cell)?));
        self.exact.get(cell).or_else(|| if is_missing(cell) { None } else { alike() }).copied()
    }

    /// Two values that are spelled alike, if there are any.
    pub(super) fn twins(&self, values: &'a [String]) -> Option<(&'a str, &'a str)> {
        values.iter().find_map(|value| {
            let first = &values[*self.by_key.get(&value_key(value))?];
            (first != value).then_some((first.as_str(), value.as_str()))
        })
    }
}
