//! Equal weight for each class.

use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::{Dataset, Draw};

use super::signature::Head;
use super::tensors::{NamedTensors, TARGET, WEIGHT};
use crate::Result;
use crate::error::require;

const BATCH_SIZE: usize = 256;

/// Gives each target with classes the weights of scikit-learn's `class_weight="balanced"`.
pub(super) fn balance(head: &mut Head, train: &dyn Dataset<Batch = NamedTensors>) -> Result<()> {
    let is_one_of_several = !head.heads.is_empty();
    let heads = head.each_mut().iter_mut().zip(0..).filter(|(head, _)| !head.classes.is_empty());
    let mut heads =
        Vec::from_iter(heads.map(|(head, column)| (vec![0.0; head.classes.len()], head, column)));
    require(!heads.is_empty(), "`--balance` needs a target with classes")?;

    for indices in Vec::from_iter(0..train.examples()).chunks(BATCH_SIZE) {
        let batch = train.batch(indices, Draw::default())?;
        for (totals, _, column) in &mut heads {
            let targets = match &batch[TARGET] {
                all if is_one_of_several => all.f_select(1, *column)?.f_to_kind(Kind::Int64)?,
                only => only.shallow_clone(),
            };
            let sums = class_sums(&targets, batch.get(WEIGHT), totals.len() as i64)?;
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
    }
    for (totals, head, _) in heads {
        let present = totals.iter().filter(|&&total| total > 0.0).count();
        let even = totals.iter().sum::<f64>() / present as f64;
        head.class_weights =
            totals.iter().map(|&it| if it > 0.0 { even / it } else { 1.0 }).collect();
    }
    Ok(())
}

fn class_sums(targets: &Tensor, weights: Option<&Tensor>, classes: i64) -> Result<Vec<f64>> {
    let sums = match targets.kind() {
        Kind::Int64 => targets.f_bincount(weights, classes)?,
        // A mixed image has a share of two classes.
        _ => targets.f_sum_dim_intlist(0, false, None)?,
    };
    Ok(sums.try_into()?)
}
