//! The finite numbers that the processes model.

use std::collections::BTreeMap;

use crate::samplers::Request;
use crate::{TrialRecord, TrialState};

type Targets<'a> = Vec<(&'a TrialRecord, f64)>;

/// A loss for each trial that has run. One that failed has the worst, and one that was pruned a forecast.
pub(super) fn losses<'a>(
    request: &Request,
    observed: &[&'a TrialRecord],
    objective: usize,
) -> Targets<'a> {
    let (complete, mut losses): (Vec<_>, Vec<_>) = observed
        .iter()
        .filter_map(|&trial| Some((trial, trial.losses(request.directions)?[objective])))
        .unzip();
    let finite = || losses.iter().copied().filter(|loss| loss.abs() < 1e150);
    let (least, most) =
        (finite().reduce(f64::min).unwrap_or(0.0), finite().reduce(f64::max).unwrap_or(0.0));
    // Infinity has to stay worse than any number.
    let margin = if most > least { (most - least) / 10.0 } else { 1.0 };
    losses.iter_mut().for_each(|loss| *loss = loss.clamp(least - margin, most + margin));
    let (Some(middle), Some(worst)) =
        (median(losses.clone()), losses.iter().copied().reduce(f64::max))
    else {
        return Vec::new();
    };
    let failure =
        if losses.iter().all(|&loss| loss == worst) { worst + worst.abs() + 1.0 } else { worst };

    // What the complete trials gained from the same step on, this one might have gained too.
    let forecast = |trial: &TrialRecord| {
        let (step, &reported) =
            trial.reports.last_key_value().filter(|_| request.directions.len() == 1)?;
        let gains = complete.iter().zip(&losses).filter_map(|(other, loss)| {
            Some(loss - request.direction.loss(*other.reports.get(step)?))
        });
        Some(
            request.direction.loss(reported)
                + median(gains.filter(|gain| gain.is_finite()).collect())?,
        )
    };
    let target = |&trial: &&'a TrialRecord| {
        let loss =
            match (complete.binary_search_by_key(&trial.number, |it| it.number), trial.state) {
                (Ok(index), _) => losses[index],
                (_, TrialState::Rejected) => return None,
                (_, TrialState::Pruned) => forecast(trial)
                    .map_or(failure, |loss| loss.clamp(middle, worst + (worst - middle))),
                _ => failure,
            };
        Some((trial, loss))
    };
    observed.iter().filter_map(target).collect()
}

/// For each constraint that some trial breaks, the excess of each trial that states it. Its tails are compressed.
pub(super) fn constraints<'a>(observed: &[&'a TrialRecord]) -> Vec<Targets<'a>> {
    let mut by_name = BTreeMap::<_, Targets>::new();
    for &trial in observed {
        trial
            .constraints()
            .into_iter()
            .for_each(|(name, excess)| by_name.entry(name).or_default().push((trial, excess)));
    }
    let compress = |excesses: Targets<'a>| {
        let scale =
            median(excesses.iter().map(|it| it.1.abs()).filter(|&size| size > 0.0).collect())
                .unwrap_or(1.0);
        // A constraint of 0 or 1 would otherwise be at its limit wherever it holds.
        let shift = if excesses.iter().all(|it| it.1 >= 0.0) { 1.0 } else { 0.0 };
        let compressed = |excess: f64| {
            if excess == 0.0 { -shift } else { (excess / scale).clamp(-1e6, 1e6).asinh() }
        };
        excesses.into_iter().map(|(trial, excess)| (trial, compressed(excess))).collect()
    };
    by_name
        .into_values()
        .filter(|excesses| excesses.iter().any(|it| it.1 > 0.0))
        .map(compress)
        .collect()
}

pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
