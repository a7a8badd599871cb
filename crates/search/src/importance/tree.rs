//! A regression tree that keeps only how much variance each feature explained.

use std::collections::HashMap;

use rand::RngExt;

use crate::seed::Generator;

/// A split of fewer rows than this mostly fits noise.
const SMALLEST_SPLIT: usize = 6;

pub(super) struct Feature {
    /// By row. A conditional parameter has none in some.
    pub values: Vec<Option<f64>>,
    pub is_ordered: bool,
}

struct Split {
    gain: f64,
    sides: [Vec<usize>; 2],
}

/// Grows a tree on `rows`, and adds each split's fall in squared error to its feature's total.
pub(super) fn grow(
    features: &[Feature],
    targets: &[f64],
    rows: Vec<usize>,
    generator: &mut Generator,
    explained: &mut [f64],
) {
    let mut nodes = vec![rows];
    while let Some(rows) = nodes.pop() {
        if rows.len() < SMALLEST_SPLIT || features.is_empty() {
            continue;
        }
        // Starting anywhere shares out the credit for splits that several features can make.
        let first = generator.random_range(0..features.len());
        let splits = (first..features.len())
            .chain(0..first)
            .filter_map(|index| Some((index, best_split(&features[index], targets, &rows)?)));
        if let Some((index, split)) = splits.max_by(|a, b| a.1.gain.total_cmp(&b.1.gain)) {
            explained[index] += split.gain;
            nodes.extend(split.sides);
        }
    }
}

/// A feature splits only rows that all have it, so the credit for a branch of the space goes to
/// the parameter that chose the branch.
fn best_split(feature: &Feature, targets: &[f64], rows: &[usize]) -> Option<Split> {
    let keyed = rows.iter().map(|&row| Some((feature.values[row]?, row)));
    let mut keyed: Vec<_> = keyed.collect::<Option<_>>()?;
    if !feature.is_ordered {
        order_by_mean(&mut keyed, targets);
    }
    keyed.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let count = rows.len() as f64;
    let mean = rows.iter().map(|&row| targets[row]).sum::<f64>() / count;
    let (mut excess, mut gain, mut cut) = (0.0, 0.0, None);
    for left in 1..keyed.len() {
        let (key, row) = keyed[left - 1];
        excess += targets[row] - mean;
        let here = excess * excess * count / (left as f64 * (count - left as f64));
        if key != keyed[left].0 && here > gain {
            (gain, cut) = (here, Some(left));
        }
    }
    let (left, right) = keyed.split_at(cut?);
    Some(Split {
        gain,
        sides: [left, right].map(|side| side.iter().map(|entry| entry.1).collect()),
    })
}

/// The best way to part unordered options is a cut of their order by mean target.
fn order_by_mean(keyed: &mut [(f64, usize)], targets: &[f64]) {
    let mut totals = HashMap::<u64, (f64, f64)>::new();
    for &(option, row) in keyed.iter() {
        let (sum, count) = totals.entry(option.to_bits()).or_default();
        (*sum, *count) = (*sum + targets[row], *count + 1.0);
    }
    for (key, _) in keyed {
        let (sum, count) = totals[&key.to_bits()];
        *key = sum / count;
    }
}
