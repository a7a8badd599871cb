//! The distinct values of a text column.

use std::cmp::Reverse;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt};

use super::cells::Table;
use super::scan::Dictionary;
use super::spelling::{is_missing, parse_bool, value_key};

/// A spelling that is this many times rarer than a similar one is a typo. Otherwise both are meant,
/// as the classes `a` and `A` are.
const TYPO_RARITY: usize = 4;

pub(super) struct ValueCounts<'a> {
    /// The values, most frequent first.
    pub(super) values: Vec<&'a str>,
    /// The number of rows that spell each of them that way.
    pub(super) counts: Vec<usize>,
    /// Each typo, and the value that it counts as.
    pub(super) typos: Vec<(&'a str, &'a str)>,
    /// The number of rows that have a value.
    pub(super) present: usize,
}

impl<'a> ValueCounts<'a> {
    pub(super) fn of(table: &'a Table, column: usize, rows: &[usize]) -> Self {
        Self::of_dictionary(&Dictionary::of(table, column, rows.iter().copied()))
    }

    pub(super) fn of_dictionary(dictionary: &Dictionary<'a>) -> Self {
        let counts = dictionary.cells.iter().map(|cell| (cell.text, cell.count));
        let (absent, mut counts): (Vec<_>, Vec<_>) = counts.partition(|(cell, _)| is_missing(cell));
        let kept = Vec::from_iter(absent.into_iter().filter(|&word| is_a_value(word, &counts)));
        counts.extend(kept);
        counts.sort_unstable_by_key(|&(cell, count)| (Reverse(count), cell));

        let present = counts.iter().map(|(_, count)| count).sum();
        let mut result =
            Self { values: Vec::new(), counts: Vec::new(), typos: Vec::new(), present };
        // Single letters may well be four categories.
        let is_bool =
            |cell: &str| parse_bool(cell).is_some() && !matches!(cell.as_bytes(), [b'A'..=b'z']);
        let are_bools = counts.iter().all(|(cell, _)| is_bool(cell));
        let mut most_frequent = HashMap::new();
        for (cell, count) in counts {
            let key = if are_bools { format!("{:?}", parse_bool(cell)) } else { value_key(cell) };
            let (usual, usual_count) = *most_frequent.entry(key).or_insert((cell, count));
            if usual != cell && (are_bools || count * TYPO_RARITY <= usual_count) {
                result.typos.push((cell, usual));
            } else {
                result.values.push(cell);
                result.counts.push(count);
            }
        }
        result
    }

    /// Whether the values repeat too seldom to be categories.
    pub(super) fn is_id_or_free_text(&self) -> bool {
        are_mostly_distinct(self.values.len(), self.present)
    }
}

/// Whether over half of the `present` cells are distinct, and too many for that to be chance.
pub(super) fn are_mostly_distinct(distinct: usize, present: usize) -> bool {
    distinct * 2 > present && (distinct > 16 || (distinct > 4 && distinct == present))
}

/// Whether a word for a missing cell is meant as a value, as `NA` is beside `EU` and `AS`.
fn is_a_value((word, count): (&str, usize), others: &[(&str, usize)]) -> bool {
    let is_letters = |cell: &str| !cell.is_empty() && cell.chars().all(char::is_alphabetic);
    let is_text = |cell: &str| cell.chars().any(char::is_alphabetic) && parse_bool(cell).is_none();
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

/// Finds a cell among values: by its exact spelling, or else by a similar one.
pub(super) struct Lookup<'a> {
    exact: HashMap<&'a str, usize>,
    /// Made at first use, as it would cost more than the rest of a prediction for one row.
    by_key: OnceLock<HashMap<String, usize>>,
    /// The values that stand for false and true, if there are no others.
    by_bool: HashMap<bool, usize>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(values: &'a [impl AsRef<str>]) -> Self {
        let indexed = || values.iter().map(AsRef::as_ref).enumerate().rev();
        let bools = indexed().map(|(index, value)| Some((parse_bool(value)?, index)));
        let by_bool = bools.collect::<Option<HashMap<_, _>>>();
        Self {
            exact: indexed().map(|(index, value)| (value, index)).collect(),
            by_key: OnceLock::new(),
            by_bool: by_bool.filter(|found| found.len() == values.len()).unwrap_or_default(),
        }
    }

    /// Whether `cell` is a word for a missing one, and not one of the values.
    pub(super) fn is_missing(&self, cell: &str) -> bool {
        is_missing(cell) && !self.exact.contains_key(cell)
    }

    /// The first of the values with each key.
    fn by_key(&self) -> &HashMap<String, usize> {
        self.by_key.get_or_init(|| {
            let mut values = Vec::from_iter(&self.exact);
            values.sort_unstable_by_key(|(_, index)| Reverse(**index));
            values.into_iter().map(|(value, index)| (value_key(value), *index)).collect()
        })
    }

    pub(super) fn find(&self, cell: &str) -> Option<usize> {
        let alike =
            || self.by_key().get(&value_key(cell)).or_else(|| self.by_bool.get(&parse_bool(cell)?));
        self.exact.get(cell).or_else(|| if is_missing(cell) { None } else { alike() }).copied()
    }
}

/// Two values that are spelled alike, if there are any.
pub(super) fn similar_spellings(values: &[String]) -> Option<(&String, &String)> {
    let mut by_key = HashMap::new();
    values.iter().find_map(|value| Some((by_key.insert(value_key(value), value)?, value)))
}
