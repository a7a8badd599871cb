//! A regression tree that keeps only how much variance each feature explained.

use std::collections::HashMap;

use rand::RngExt;

use crate::seed::Generator;

/// A split of fewer rows than this mostly fits noise.
const MIN_SAMPLES_SPLIT: usize = 6;
/// Every pair of cuts is tried, so a large node offers only this many.
const MAX_CUTS: usize = 32;

pub(super) struct Feature {
    /// By row. A conditional parameter has none in some.
    pub values: Vec<Option<f64>>,
    pub is_ordered: bool,
}

struct Split {
    gain: f64,
    sides: [Vec<usize>; 2],
}

/// Grows a tree on `rows`, and adds each split's decrease in squared error to its feature's total.
pub(super) fn grow(
    features: &[Feature],
    targets: &[f64],
    rows: Vec<usize>,
    generator: &mut Generator,
    explained: &mut [f64],
) {
    let mut nodes = vec![rows];
    while let Some(rows) = nodes.pop() {
        if rows.len() < MIN_SAMPLES_SPLIT || features.is_empty() {
            continue;
        }
        // Starting anywhere spreads the credit for splits that several features can make.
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

/// Splits an interval of the feature from the rest. A parameter is usually best in the middle of its
/// range, which a single cut would not show.
///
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
    // Each cut between unequal keys, with the targets' excess over their mean up to there.
    let (mut cuts, mut excess) = (vec![(0, 0.0)], 0.0);
    for (end, pair) in (1..).zip(keyed.windows(2)) {
        excess += targets[pair[0].1] - mean;
        if pair[0].0 != pair[1].0 {
            cuts.push((end, excess));
        }
    }
    let cuts: Vec<_> = cuts.iter().copied().step_by(cuts.len().div_ceil(MAX_CUTS)).collect();
    let intervals = cuts.iter().enumerate().flat_map(|(i, &(start, before))| {
        cuts[i + 1..].iter().map(move |&(end, after)| {
            let inside = (end - start) as f64;
            ((after - before).powi(2) * count / (inside * (count - inside)), start..end)
        })
    });
    let (gain, interval) =
        intervals.filter(|(gain, _)| *gain > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let mut outside: Vec<_> = keyed.into_iter().map(|(_, row)| row).collect();
    let inside = outside.drain(interval).collect();
    Some(Split { gain, sides: [inside, outside] })
}

/// The best way to split unordered options is a cut of their order by mean target.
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
