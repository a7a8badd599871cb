//! Seeded splits into training and validation examples.

use std::collections::BTreeMap;

use gradkiln_backend::Random;

use crate::{Error, Result};

/// The indices of two parts, each in rising order. Neither is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Split {
    /// The examples to train on.
    pub train: Vec<usize>,
    /// The examples held out.
    pub val: Vec<usize>,
}

/// Holds out `fraction` of `examples`.
pub fn split_at_random(examples: usize, fraction: f64, seed: u64) -> Result<Split> {
    split_by_class(&vec![0; examples], fraction, seed)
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
        let owed = ((seen as f64 * fraction).round() as usize).saturating_sub(split.val.len());
        let most = ((members.len() as f64 * fraction).ceil() as usize).min(members.len() - 1);
        split.val.extend(members.drain(..owed.min(most)));
        split.train.extend(members);
    }
    if split.val.is_empty() {
        return Err(Error::BadArgument(format!(
            "{} examples are too few to hold out {fraction} of them",
            labels.len()
        )));
    }
    split.train.sort_unstable();
    split.val.sort_unstable();
    Ok(split)
}

pub(crate) fn check_fraction(fraction: f64) -> Result<()> {
    if !(fraction > 0.0 && fraction < 1.0) {
        return Err(Error::BadArgument(format!(
            "the share to hold out must be between 0 and 1, not {fraction}"
        )));
    }
    Ok(())
}
