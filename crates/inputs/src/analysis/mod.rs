//! What the input columns show before a split: the task, duplicate rows and target leakage.

mod duplicates;
mod leaks;
mod ordinal;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use crate::task::{TaskGuess, TaskKind};
use duplicates::DuplicateFinder;
pub(crate) use leaks::leak_warning;
use ordinal::OrdinalTest;

/// Enough rows to tell a copy of the target, and how often rows agree by chance.
const SAMPLE_SIZE: usize = 4000;
/// Enough to compare the inputs of several thousand classes.
const ORDINAL_SAMPLE_SIZE: usize = 100_000;
const MAX_LEAK_WARNINGS: usize = 8;

/// The rows that have a target, with what a stratified split needs to know of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LabelledRows {
    /// The indices of the rows, in ascending order.
    pub rows: Vec<usize>,
    /// The class of each. Empty for regression.
    pub labels: Vec<i64>,
    /// For each, a key that it shares with its duplicates. `None` if rows are equal only by chance.
    pub duplicate_keys: Option<Vec<u64>>,
}

/// Takes one column at a time, so that only one is ever held as numbers.
pub(crate) struct Analyzer {
    sample_rows: Vec<usize>,
    /// The target of each of them: its number, or that of its class.
    target: Vec<f64>,
    guess: TaskGuess,
    ordinal: Option<OrdinalTest>,
    duplicates: DuplicateFinder,
    leaks: Vec<usize>,
}

pub(crate) struct Analysis {
    /// `None` if the data cannot decide it.
    pub(crate) task: Option<TaskKind>,
    pub(crate) duplicate_keys: Option<Vec<u64>>,
    /// The first few columns that give the target away.
    pub(crate) leaks: Vec<usize>,
}

impl Analyzer {
    pub(crate) fn new(target: &[f64], guess: TaskGuess) -> Self {
        let is_ambiguous = matches!(guess, TaskGuess::Ambiguous(_));
        let size = if is_ambiguous { ORDINAL_SAMPLE_SIZE } else { SAMPLE_SIZE };
        let sample_rows = sample_rows(target.len(), size);
        let duplicates = DuplicateFinder::new(target.len());
        let target = Vec::from_iter(sample_rows.iter().map(|&row| target[row]));
        let ordinal = is_ambiguous.then(|| OrdinalTest::new(&target));
        Self { sample_rows, target, guess, ordinal, duplicates, leaks: Vec::new() }
    }

    /// `values` has a number for each row, and NaN where it is missing. Categories count from 0,
    /// the most frequent first.
    pub(crate) fn add(&mut self, column: usize, values: &[f64], is_categorical: bool) {
        let sample = Vec::from_iter(self.sample_rows.iter().map(|&row| values[row]));
        self.duplicates.add(values, &sample);
        match &mut self.ordinal {
            Some(test) if is_categorical => test.add_categories(&sample),
            Some(test) => test.add_numbers(&sample),
            None => {}
        }
        let pairs = sample.into_iter().zip(self.target.iter().copied());
        let pairs = Vec::from_iter(pairs.filter(|(value, _)| !value.is_nan()));
        let has_enough = pairs.len() >= 20 && pairs.len() * 2 >= self.sample_rows.len();
        let is_leak = || match self.guess {
            TaskGuess::Certain(TaskKind::Classify) => leaks::renames_classes(&pairs),
            _ => !is_categorical && leaks::is_collinear(&pairs),
        };
        if has_enough && self.leaks.len() < MAX_LEAK_WARNINGS && is_leak() {
            self.leaks.push(column);
        }
    }

    /// `codes` are equal where the texts are, which tells duplicates and nothing of the target.
    pub(crate) fn add_text(&mut self, codes: &[f64]) {
        self.duplicates.add_text(codes);
    }

    pub(crate) fn finish(self) -> Analysis {
        let task = self.ordinal.and_then(OrdinalTest::task).or(self.guess.default_task());
        Analysis { task, duplicate_keys: self.duplicates.keys(), leaks: self.leaks }
    }
}

/// Up to `size` of the rows. The key is fixed, so that every seed and release comes to one result.
fn sample_rows(count: usize, size: usize) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..count);
    if count > size {
        let mut key = [0; 32];
        key[8..12].copy_from_slice(&crc32c::crc32c(b"survey").to_le_bytes());
        let mut random = ChaCha8Rng::from_seed(key);
        for last in (1..count).rev() {
            rows.swap(last, ((u128::from(random.next_u64()) * (last as u128 + 1)) >> 64) as usize);
        }
        rows = rows[..size].to_vec();
    }
    rows
}
