mod tree;

use rand::RngExt;

use self::tree::Feature;
use crate::{Direction, Distribution, Param, TrialRecord, seed};

const TREES: usize = 64;

/// How much each parameter matters to the values of the complete trials, the most important first.
///
/// A random forest learns the trials' ranks from their parameters, and each parameter gets its
/// share of the variance that the forest explains. With ranks, one diverged trial cannot decide
/// the result. The shares add up to 1, and the list is empty if the trials explain nothing.
pub fn importances(trials: &[TrialRecord]) -> Vec<(String, f64)> {
    // Reversing the ranks changes no variance, so either direction serves.
    let (values, trials): (Vec<_>, Vec<_>) =
        trials.iter().filter_map(|trial| Some((trial.loss(Direction::Minimize)?, trial))).unzip();
    let mut names: Vec<_> = trials.iter().flat_map(|t| &t.params).map(|p| p.name()).collect();
    names.sort_unstable();
    names.dedup();
    let features: Vec<_> = names.iter().map(|name| feature(&trials, name)).collect();
    let ranks = ranks(&values);

    let mut explained = vec![0.0; names.len()];
    for index in 0..TREES {
        let mut generator = seed::generator(0, index, "tree");
        let rows = (0..ranks.len()).map(|_| generator.random_range(0..ranks.len())).collect();
        tree::grow(&features, &ranks, rows, &mut generator, &mut explained);
    }
    let total: f64 = explained.iter().sum();
    let shares = names.iter().zip(explained).map(|(&name, part)| (name.into(), part / total));
    let mut shares: Vec<(String, f64)> = shares.filter(|_| total > 0.0).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

fn feature(trials: &[&TrialRecord], name: &str) -> Feature {
    let params = trials.iter().map(|trial| trial.find(name));
    let is_choice = |param: &Param| matches!(param.distribution, Distribution::Choice(_));
    let is_ordered = !params.clone().flatten().any(is_choice);
    Feature { is_ordered, values: params.map(|param| Some(param?.raw)).collect() }
}

/// Equal values share the mean of their ranks.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        (sorted.partition_point(|x| x < value) + sorted.partition_point(|x| x <= value)) as f64
            / 2.0
    };
    values.iter().map(rank).collect()
}
