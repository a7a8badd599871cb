//! The card's `training`: how the data was split when the run began.

use std::ops::RangeInclusive;

use gradkiln_data::Split;
use gradkiln_data::photos::SplitFolders;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;

/// Which examples a run trains and validates on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TrainingData {
    /// Where a folder of photos has its own splits.
    pub(crate) folders: Option<SplitFolders>,
    /// The number of examples before any are held out or left out. A byte file has 0.
    pub(crate) examples: usize,
    pub(crate) held_out: Indices,
    /// Rows without a target, or a byte file's windows that repeat its tail.
    pub(crate) left_out: Indices,
    /// In cross-validation, the examples of each fold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) folds: Vec<Indices>,
    /// The share of a byte file that is held out, at its end.
    pub(crate) tail: Option<f64>,
    /// Of the examples to train on.
    pub(crate) checksum: Option<u32>,
    /// What the user was told about the data. They are shown again, and never compared.
    pub(crate) notes: Vec<String>,
}

impl TrainingData {
    /// For data in which only the `usable` examples, in ascending order, have a target.
    pub(crate) fn new(examples: usize, usable: &[usize], split: Option<Split>) -> Self {
        let left_out = (0..examples).filter(|index| usable.binary_search(index).is_err());
        Self { left_out: left_out.collect(), ..Self::of_all(examples, split) }
    }

    /// For data in which every example is usable.
    pub(crate) fn of_all(examples: usize, split: Option<Split>) -> Self {
        let held_out = split.into_iter().flat_map(|split| split.val).collect();
        Self { examples, held_out, ..Self::default() }
    }

    /// The indices to train on, and any to validate on, among the `examples` that the data now has.
    pub(crate) fn split(&self, examples: usize) -> Result<(Vec<usize>, Option<Vec<usize>>)> {
        let before = self.examples;
        require(
            examples == before,
            format!(
                "the training data has changed: it had {before} examples when the run began, and has {examples}"
            ),
        )?;
        let (held_out, left_out) = (self.held_out.below(examples)?, self.left_out.below(examples)?);
        let mut is_trained = vec![true; examples];
        held_out.iter().chain(&left_out).for_each(|&index| is_trained[index] = false);
        let train = (0..examples).filter(|&index| is_trained[index]).collect();
        Ok((train, Some(held_out).filter(|held_out| !held_out.is_empty())))
    }
}

/// Ascending indices from 0, stored as in `3 17 20-25`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Indices(Vec<RangeInclusive<usize>>);

impl Indices {
    /// All of them, which have to be less than `count`.
    pub(crate) fn below(&self, count: usize) -> Result<Vec<usize>> {
        let fit = self.0.last().is_none_or(|run| *run.end() < count);
        require(
            fit,
            format!("the card's split does not fit the {count} examples of the training data"),
        )?;
        Ok(self.0.iter().cloned().flatten().collect())
    }
}

impl FromIterator<usize> for Indices {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        let indices = Vec::from_iter(indices);
        Self(indices.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..=run[run.len() - 1]).collect())
    }
}

impl From<Indices> for String {
    fn from(indices: Indices) -> Self {
        let text = |run: RangeInclusive<usize>| match run.into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        Vec::from_iter(indices.0.into_iter().map(text)).join(" ")
    }
}

impl TryFrom<String> for Indices {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let run = |run: &str| {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            Some(first.parse().ok()?..=last.parse().ok()?).filter(|run| !run.is_empty())
        };
        let runs: Option<Vec<_>> = text.split_whitespace().map(run).collect();
        let runs = runs.filter(|runs| runs.is_sorted_by(|a, b| a.end() < b.start()));
        runs.map(Self).ok_or("expected ascending indices, such as `3 17 20-25`")
    }
}
