//! Seeded splits into training and validation examples.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use gradkiln_backend::Random;
use gradkiln_inputs::{LabelledRows, bail, ensure};

use crate::Result;

/// The indices of two parts, each in ascending order. Neither is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Split {
    /// The examples to train on.
    pub train: Vec<usize>,
    /// The examples held out.
    pub val: Vec<usize>,
}

/// Holds out `fraction` of each class, as nearly as whole examples allow.
/// Every class keeps an example for training.
pub fn split_by_class(labels: &[i64], fraction: f64, seed: u64) -> Result<Split> {
    check_fraction(fraction)?;
    let mut classes: BTreeMap<i64, Vec<usize>> = BTreeMap::new();
    for (index, &label) in labels.iter().enumerate() {
        classes.entry(label).or_default().push(index);
    }

    let mut split = Split { train: Vec::new(), val: Vec::new() };
    let mut seen = 0;
    for (label, mut members) in classes {
        Random::new(seed, "split", 0, label as u64).shuffle(&mut members);
        // Rounding the running total, not each class, keeps many small classes from all rounding one way.
        seen += members.len();
        let wanted = ((seen as f64 * fraction).round() as usize).saturating_sub(split.val.len());
        let max = ((members.len() as f64 * fraction).ceil() as usize).min(members.len() - 1);
        split.val.extend(members.drain(..wanted.min(max)));
        split.train.extend(members);
    }
    ensure!(!split.val.is_empty(), "{seen} examples are too few to hold out {fraction} of them");
    split.train.sort_unstable();
    split.val.sort_unstable();
    Ok(split)
}

/// As [`split_by_class`], but examples with equal `keys` stay on one side. Otherwise a model that
/// had memorised the training examples would validate well.
pub(crate) fn split_grouped(
    labels: &[i64],
    keys: impl IntoIterator<Item: Eq + Hash>,
    fraction: f64,
    seed: u64,
) -> Result<Split> {
    // The first of each group of duplicates stands for it.
    let mut firsts = HashMap::new();
    let first_of =
        keys.into_iter().enumerate().map(|(index, key)| *firsts.entry(key).or_insert(index));
    let first_of = Vec::from_iter(first_of);
    drop(firsts);
    let mut sizes = vec![0; labels.len()];
    first_of.iter().for_each(|&first| sizes[first] += 1);

    // A large group would crowd all else out of the validation data.
    let groups = sizes.iter().filter(|&&size| size > 0).count().max(1);
    let largest = ((labels.len() as f64 * fraction / 2.0) as usize).max(3 * labels.len() / groups);
    let drawn =
        Vec::from_iter((0..labels.len()).filter(|&first| (1..=largest).contains(&sizes[first])));
    let drawn_labels = Vec::from_iter(drawn.iter().map(|&first| labels[first]));
    let Ok(split) = split_by_class(&drawn_labels, fraction, seed) else {
        // Each class is one example, so there is nothing else to validate on.
        return split_by_class(labels, fraction, seed);
    };
    let mut is_held_out = vec![false; labels.len()];
    split.val.iter().for_each(|&position| is_held_out[drawn[position]] = true);
    let (val, train) = (0..labels.len()).partition(|&index| is_held_out[first_of[index]]);
    Ok(Split { train, val })
}

/// Holds out `fraction` of the rows that have a target, and of each class. Duplicates stay on one side.
pub fn split_rows(labelled: &LabelledRows, fraction: f64, seed: u64) -> Result<Split> {
    let LabelledRows { rows, labels, duplicate_keys, .. } = labelled;
    let labels = if labels.is_empty() { &vec![0; rows.len()] } else { labels };
    let mut split = match duplicate_keys {
        Some(keys) => split_grouped(labels, keys, fraction, seed)?,
        None => split_by_class(labels, fraction, seed)?,
    };
    for index in split.train.iter_mut().chain(&mut split.val) {
        *index = rows[*index];
    }
    Ok(split)
}

/// Holds out whole groups, which have about `fraction` of the examples.
pub fn split_by_group(groups: &[usize], fraction: f64, seed: u64) -> Result<Split> {
    check_fraction(fraction)?;
    let mut members = shuffled_groups(groups, seed);
    ensure!(members.len() > 1, "all examples are of one group, so none can be held out");
    let (wanted, mut val) = (fraction * groups.len() as f64, Vec::new());
    // Those that bring the count nearer to the wanted one. The largest always trains.
    let largest =
        members.iter().enumerate().max_by_key(|(_, group)| group.len()).map_or(0, |it| it.0);
    members.remove(largest);
    for group in &members {
        if (val.len() as f64 + group.len() as f64 / 2.0) < wanted {
            val.extend(group);
        }
    }
    if val.is_empty() {
        val = members.into_iter().min_by_key(Vec::len).unwrap_or_default();
    }
    val.sort_unstable();
    let train = (0..groups.len()).filter(|index| val.binary_search(index).is_err()).collect();
    Ok(Split { train, val })
}

/// Holds out the `fraction` of the examples with the largest `keys`. Equal keys stay on one side.
pub fn split_by_order(keys: &[f64], fraction: f64) -> Result<Split> {
    check_fraction(fraction)?;
    let mut sorted = keys.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let wanted = (1.0 - fraction) * keys.len() as f64;
    let distance = |cut: &usize| (*cut as f64 - wanted).abs();
    let cuts = (1..keys.len()).filter(|&cut| sorted[cut - 1] < sorted[cut]);
    let Some(cut) = cuts.min_by(|a, b| distance(a).total_cmp(&distance(b))) else {
        bail!("no example is later than another, so none can be held out")
    };
    let (train, val) = (0..keys.len()).partition(|&index| keys[index] < sorted[cut]);
    Ok(Split { train, val })
}

/// The fold of each example, from 0. A group lies in one fold, and each class is spread evenly.
/// `labels` may be empty.
pub fn assign_folds(
    groups: &[usize],
    labels: &[i64],
    folds: usize,
    seed: u64,
) -> Result<Vec<usize>> {
    let mut members = shuffled_groups(groups, seed);
    let count = members.len();
    ensure!((2..=count).contains(&folds), "{count} distinct examples cannot fill {folds} folds");
    // The small ones come last, and even out what the large ones leave.
    members.sort_by_key(|group| Reverse(group.len()));
    let (mut of_classes, mut sizes) = (HashMap::new(), vec![0; folds]);
    let mut fold_of = vec![0; groups.len()];
    for group in members {
        let of_class = of_classes.entry(labels.get(group[0])).or_insert_with(|| vec![0; folds]);
        let fold = (0..folds).min_by_key(|&fold| (of_class[fold], sizes[fold])).unwrap_or(0);
        of_class[fold] += group.len();
        sizes[fold] += group.len();
        group.into_iter().for_each(|index| fold_of[index] = fold);
    }
    Ok(fold_of)
}

/// The examples of each group.
fn shuffled_groups(groups: &[usize], seed: u64) -> Vec<Vec<usize>> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for (index, group) in groups.iter().enumerate() {
        members.entry(group).or_default().push(index);
    }
    let mut members = Vec::from_iter(members.into_values());
    Random::new(seed, "split", 0, 0).shuffle(&mut members);
    members
}

pub(crate) fn check_fraction(fraction: f64) -> Result<()> {
    let is_valid = fraction > 0.0 && fraction < 1.0;
    ensure!(is_valid, "the share to hold out must be between 0 and 1, not {fraction}");
    Ok(())
}
