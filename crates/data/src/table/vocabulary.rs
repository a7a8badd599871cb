//! The distinct values of a text column.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Table;
use super::spelling::{is_missing, value_key};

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
        let mut counts: Vec<_> = counts.into_iter().filter(|(cell, _)| !is_missing(cell)).collect();
        counts.sort_unstable_by_key(|&(cell, count)| (Reverse(count), cell));

        let present = counts.iter().map(|(_, count)| count).sum();
        let mut census = Self { values: Vec::new(), slips: Vec::new(), present };
        let mut commonest = HashMap::new();
        for (cell, count) in counts {
            let (usual, usual_count) = *commonest.entry(value_key(cell)).or_insert((cell, count));
            if count * SLIP_RARITY <= usual_count {
                census.slips.push((cell, usual));
            } else {
                census.values.push(cell);
            }
        }
        census
    }
}

/// Finds a cell among values: by its exact spelling, or else by a like one.
pub(super) struct Lookup<'a> {
    exact: HashMap<&'a str, usize>,
    by_key: HashMap<String, usize>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(values: &'a [String]) -> Self {
        let places = || values.iter().enumerate().rev();
        Self {
            exact: places().map(|(place, value)| (value.as_str(), place)).collect(),
            by_key: places().map(|(place, value)| (value_key(value), place)).collect(),
        }
    }

    pub(super) fn find(&self, cell: &str) -> Option<usize> {
        self.exact.get(cell).or_else(|| self.by_key.get(&value_key(cell))).copied()
    }

    /// Two values that are spelled alike, if there are any.
    pub(super) fn twins(&self, values: &'a [String]) -> Option<(&'a str, &'a str)> {
        values.iter().find_map(|value| {
            let first = &values[*self.by_key.get(&value_key(value))?];
            (first != value).then_some((first.as_str(), value.as_str()))
        })
    }
}
