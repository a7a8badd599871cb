//! What the input columns together show about a table or an array, before it is split.

mod copies;
mod order;

use std::collections::HashMap;

use gradkiln_backend::Random;

use crate::TaskKind;
use crate::task::Guess;
use copies::CopyFinder;
use order::OrderTest;

/// Enough rows to tell a copy of the target, and how often rows agree by chance.
const SAMPLE_SIZE: usize = 4000;
/// Enough to compare the inputs of several thousand classes.
const SAMPLE_SIZE_FOR_ORDER: usize = 100_000;

/// Takes one column at a time, so that only one is ever held as numbers.
pub(crate) struct Survey {
    /// The rows of the sample.
    rows: Vec<usize>,
    /// The target of each of them: its number, or that of its class.
    target: Vec<f64>,
    guess: Guess,
    order: Option<OrderTest>,
    copies: CopyFinder,
    leaks: Vec<usize>,
}

/// The result of a [`Survey`].
#[derive(Clone, Debug)]
pub(crate) struct Findings {
    /// `None` if the data cannot settle it.
    pub(crate) task: Option<TaskKind>,
    /// For each row, a key that it shares with its copies. `None` if equal rows are no copies.
    pub(crate) keys: Option<Vec<u64>>,
    /// The columns that give the target away.
    pub(crate) leaks: Vec<usize>,
}

impl Survey {
    pub(crate) fn new(target: &[f64], guess: Guess) -> Self {
        let is_open = matches!(guess, Guess::Open { .. });
        let size = if is_open { SAMPLE_SIZE_FOR_ORDER } else { SAMPLE_SIZE };
        let mut rows = Vec::from_iter(0..target.len());
        if rows.len() > size {
            // Not the run's seed: every seed has to come to the same findings.
            Random::new(0, "survey", 0, 0).shuffle(&mut rows);
            rows = rows[..size].to_vec();
        }
        let copies = CopyFinder::new(target.len());
        let target = Vec::from_iter(rows.iter().map(|&row| target[row]));
        let order = is_open.then(|| OrderTest::new(&target));
        Self { rows, target, guess, order, copies, leaks: Vec::new() }
    }

    /// `values` has a number for each row, and NaN where it is missing. Categories count from 0,
    /// the commonest first.
    pub(crate) fn add(&mut self, column: usize, values: &[f64], are_categories: bool) {
        let sample = Vec::from_iter(self.rows.iter().map(|&row| values[row]));
        self.copies.add(values, &sample);
        if let Some(order) = &mut self.order {
            if are_categories { order.add_categories(&sample) } else { order.add_numbers(&sample) }
        }
        let pairs = sample.into_iter().zip(self.target.iter().copied());
        let pairs = Vec::from_iter(pairs.filter(|(value, _)| !value.is_nan()));
        let is_classified = self.guess == Guess::Settled(TaskKind::Classify);
        let is_leak = || match is_classified {
            true => renames_classes(&pairs),
            false => !are_categories && is_collinear(&pairs),
        };
        if pairs.len() >= 20 && pairs.len() * 2 >= self.rows.len() && is_leak() {
            self.leaks.push(column);
        }
    }

    pub(crate) fn findings(self) -> Findings {
        let task = match (self.guess, self.order) {
            (Guess::Settled(task), _) => Some(task),
            (Guess::Open { if_unsettled }, order) => {
                order.and_then(OrderTest::verdict).or(if_unsettled)
            }
        };
        Findings { task, keys: self.copies.keys(), leaks: self.leaks }
    }
}

/// Whether a column has about as many values as there are classes, and each tells its class.
fn renames_classes(pairs: &[(f64, f64)]) -> bool {
    let mut counts = HashMap::<_, usize>::new();
    for (value, class) in pairs {
        *counts.entry((value.to_bits(), class.to_bits())).or_default() += 1;
    }
    let (mut by_value, mut by_class) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
    for (&(value, class), &count) in &counts {
        by_value.entry(value).and_modify(|most| *most = count.max(*most)).or_insert(count);
        *by_class.entry(class).or_default() += count;
    }
    let errors = pairs.len() - by_value.values().sum::<usize>();
    let errors_without = pairs.len() - by_class.values().max().unwrap_or(&0);
    by_value.len() <= (2 * by_class.len()).min(pairs.len() / 4) && errors * 20 < errors_without
}

/// Whether a column is the target in other units.
fn is_collinear(pairs: &[(f64, f64)]) -> bool {
    correlation(pairs).abs() > 0.99999
}

/// Pearson's, which is NaN if either side is constant.
fn correlation(pairs: &[(f64, f64)]) -> f64 {
    // Measured from the first pair, equal values are exactly 0, and leave no rounding to correlate.
    let (first_x, first_y) = pairs.first().copied().unwrap_or_default();
    let mean = |term: &dyn Fn(f64, f64) -> f64| {
        pairs.iter().map(|&(x, y)| term(x - first_x, y - first_y)).sum::<f64>() / pairs.len() as f64
    };
    let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
    let variances = mean(&|x, _| (x - mean_x).powi(2)) * mean(&|_, y| (y - mean_y).powi(2));
    mean(&|x, y| (x - mean_x) * (y - mean_y)) / variances.sqrt()
}

/// The warning for an input that gives the target away.
pub(crate) fn leak_warning(input: &str, target: &str) -> String {
    format!(
        "warning: {input} copies the target {target}, so the scores will be too good unless it is known in advance: leave it out"
    )
}
