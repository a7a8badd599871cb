//! Whether the whole numbers of a target are a quantity or the names of classes.
//!
//! Rows with neighbouring values of a quantity have similar inputs. Those of the classes 7 and 8 are no
//! more alike than those of 7 and 23.

use crate::numeric::{Scale, correlation, distinct};
use crate::task::TaskKind;

/// The mean input of a value with fewer rows is mostly noise.
const MIN_ROWS: f64 = 3.0;
const MAX_CATEGORIES: usize = 100;
/// A target with more values is classes only if the inputs show it.
const MAX_AMBIGUOUS_LEVELS: usize = 200;

#[derive(Default)]
pub(super) struct OrdinalTest {
    /// The target's values, in ascending order.
    levels: Vec<f64>,
    /// The number of rows of each.
    counts: Vec<f64>,
    /// For each row, the index of its value.
    level_of: Vec<usize>,
    /// Whether an input rises or falls steadily with the target.
    has_trend: bool,
    /// Over the inputs that depend on the target, the squared distances between the mean inputs of
    /// neighbouring values and of any two, without noise. Each input has a variance of 1.
    between_neighbours: f64,
    between_any: f64,
}

impl OrdinalTest {
    pub(super) fn new(target: &[f64]) -> Self {
        let levels = distinct(target);
        let index = |value: &f64| levels.partition_point(|level| level < value);
        let level_of = Vec::from_iter(target.iter().map(index));
        let mut counts = vec![0.0; levels.len()];
        level_of.iter().for_each(|&level| counts[level] += 1.0);
        Self { levels, counts, level_of, ..Self::default() }
    }

    pub(super) fn add_numbers(&mut self, values: &[f64]) {
        let present = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
        let scale = Scale::of_input(&present);
        let scaled =
            values.iter().map(|&value| if value.is_nan() { 0.0 } else { scale.apply(value) });
        let scaled = Vec::from_iter(scaled);
        self.add_input(scaled.iter().copied());
        // A quantity may follow an input's size, and not its sign.
        self.add_input(scaled.iter().map(|value| value.abs()));
    }

    pub(super) fn add_categories(&mut self, values: &[f64]) {
        let categories = values.iter().copied().fold(0.0, f64::max) as usize + 1;
        for category in 0..categories.min(MAX_CATEGORIES) {
            self.add_input(values.iter().map(|&value| f64::from(value == category as f64)));
        }
    }

    /// A one-way ANOVA by the target's values, with `dof` degrees of freedom between them.
    fn add_input(&mut self, values: impl Iterator<Item = f64>) {
        let (mut sums, mut squares) = (vec![0.0; self.levels.len()], 0.0);
        for (value, &level) in values.zip(&self.level_of) {
            if self.counts[level] >= MIN_ROWS {
                sums[level] += value;
                squares += value * value;
            }
        }
        let groups = self.counts.iter().zip(sums).filter(|(count, _)| **count >= MIN_ROWS);
        let groups = Vec::from_iter(groups.map(|(&count, sum)| (count, sum / count)));
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            groups.iter().map(|&(count, mean)| term(count, mean)).sum()
        };
        let (rows, dof) = (sum(&|count, _| count), groups.len() as f64 - 1.0);
        let overall = sum(&|count, mean| count * mean) / rows;
        let total = squares - rows * overall * overall;
        if groups.len() < 10 || total <= 1e-9 * squares {
            return;
        }

        let means = groups.iter().zip(0..).map(|(&(_, mean), rank)| (f64::from(rank), mean));
        let explained = correlation(&Vec::from_iter(means)).powi(2);
        // Classes pass this for about one input in 300,000.
        self.has_trend |= explained > 0.25 && explained * (dof - 1.0) > 36.0 * (1.0 - explained);

        let between = sum(&|count, mean| count * (mean - overall).powi(2));
        let noise = (total - between).max(0.0) / (rows - dof - 1.0);
        if between / dof <= noise * (1.0 + 6.0 * (2.0 / dof).sqrt()) {
            return;
        }
        let (mut steps, mut weights) = (0.0, 0.0);
        for [(first_count, first), (second_count, second)] in groups.array_windows() {
            let weight = 1.0 / (1.0 / first_count + 1.0 / second_count);
            steps += weight * (second - first).powi(2) - noise;
            weights += weight;
        }
        self.between_neighbours += steps / weights / (total / rows);
        self.between_any += 2.0 * (between - dof * noise) / total;
    }

    /// `None` if the data cannot decide it.
    pub(super) fn task(self) -> Option<TaskKind> {
        let ratio = self.between_neighbours / self.between_any;
        if self.has_trend || ratio < 0.5 {
            return Some(TaskKind::Regress);
        }
        let span = self.levels[self.levels.len() - 1] - self.levels[0] + 1.0;
        let counts_up = self.levels.len() as f64 >= 0.8 * span;
        if self.between_any >= 0.5 {
            // With gaps they may as well be the prices of a few products.
            return (ratio > 0.7 && counts_up).then_some(TaskKind::Classify);
        }
        // The inputs say little. The histogram of a count or a score is a smooth hill or slope.
        let neighbours = self.counts.array_windows().map(|[a, b]| (a.sqrt(), b.sqrt()));
        let is_smooth = correlation(&Vec::from_iter(neighbours)) > 0.6;
        (is_smooth || !counts_up || self.levels.len() > MAX_AMBIGUOUS_LEVELS)
            .then_some(TaskKind::Regress)
    }
}
