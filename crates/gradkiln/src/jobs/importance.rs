//! Which columns matter: how much the loss rises when one of them is shuffled.

use gradkiln_backend::{Random, Tensor};
use gradkiln_data::{Batch, Loader};
use gradkiln_report::Importance;

use super::predictor::Predictor;
use super::tensors::{INPUT, NamedTensors};
use crate::Result;

/// The rows that are predicted over all columns, which keeps it to a second or two.
const BUDGET: usize = 50_000;
const MIN_ROWS: usize = 100;
const MAX_ROWS: usize = 4000;
/// A short table is shuffled several times, as one order is mostly chance.
const MAX_SHUFFLES: usize = 10;

pub(super) fn importances(
    model: &Predictor,
    batches: &Loader<NamedTensors>,
) -> Result<Vec<Importance>> {
    let columns = model.pipeline.input.columns();
    if !(1..=BUDGET / MIN_ROWS).contains(&columns.len()) {
        return Ok(Vec::new());
    }
    let wanted = (BUDGET / columns.len()).min(MAX_ROWS);
    let sample = sample(batches, wanted)?;
    let (inputs, rows) = (&sample[INPUT], sample.examples());
    let loss = |inputs: Tensor| {
        let mut batch = sample.with(INPUT, inputs);
        let outputs = model.infer(&mut batch)?;
        Ok::<_, crate::Error>(f64::try_from(model.pipeline.objective.loss(&outputs, &batch, 0.0))?)
    };
    let (unshuffled, shuffles) =
        (loss(inputs.shallow_clone())?, (wanted / rows).clamp(1, MAX_SHUFFLES));

    let mut importances = Vec::new();
    for (name, range) in columns {
        let part = |inputs: &Tensor| inputs.f_narrow(1, range.start as i64, range.len() as i64);
        let mut loss_increase = 0.0;
        for shuffle in 0..shuffles {
            let mut order = Vec::from_iter(0..rows as i64);
            Random::new(0, "importance", 0, shuffle as u64).shuffle(&mut order);
            let (order, shuffled) =
                (Tensor::f_from_slice(&order)?.f_to_device(inputs.device())?, inputs.copy());
            part(&shuffled)?.f_copy_(&part(inputs)?.f_index_select(0, &order)?)?;
            loss_increase += (loss(shuffled)? - unshuffled) / shuffles as f64;
        }
        importances.push(Importance { column: name.into(), loss_increase });
    }
    Ok(importances)
}

/// About `wanted` examples, from all over the split.
fn sample(batches: &Loader<NamedTensors>, wanted: usize) -> Result<NamedTensors> {
    let stride = batches.examples().div_ceil(wanted).max(1) as i64;
    let thin = |batch: NamedTensors| batch.map(|it| it.slice(0, None, None, stride).copy());
    let parts = batches.epoch(0).map(|batch| batch.map(thin)).collect::<Result<Vec<_>, _>>()?;
    Ok(NamedTensors::concatenated(&parts))
}
