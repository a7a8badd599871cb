//! Seeded splits into training and validation examples.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use gradkiln_backend::Random;
use gradkiln_inputs::{LabelledRows, ensure};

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

pub(crate) fn check_fraction(fraction: f64) -> Result<()> {
    let is_valid = fraction > 0.0 && fraction < 1.0;
    ensure!(is_valid, "the share to hold out must be between 0 and 1, not {fraction}");
    Ok(())
}
