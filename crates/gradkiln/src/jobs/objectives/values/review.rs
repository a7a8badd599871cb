//! A regression's part of the report.

use gradkiln_data::inputs::numeric::Scale;
use gradkiln_report::{Baseline, Residual, Scores};

use crate::Result;
use crate::job::Review;
use crate::jobs::objectives::{HeldOut, MAX_WORST, to_vec};
use crate::jobs::signature::Head;
use crate::jobs::tensors::TARGET;

const MAX_POINTS: usize = 2000;

/// The true and the predicted value of an example.
type Pair = [f64; 2];

pub(super) fn review(head: &Head, scale: Scale, held_out: HeldOut) -> Result<Review> {
    let HeldOut { batches, origin, split, target_name } = held_out;
    let mut standardised = Vec::new();
    for batch in batches {
        let (outputs, batch) = batch?;
        let pairs = to_vec(&batch[TARGET])?.into_iter().zip(to_vec(&outputs.f_select(1, 0)?)?);
        standardised.extend(pairs.map(Pair::from));
    }
    let pairs = Vec::from_iter(standardised.iter().map(|pair| pair.map(|it| scale.restore(it))));

    let error = |index: usize| (pairs[index][0] - pairs[index][1]).abs();
    let mut by_error = Vec::from_iter(0..pairs.len());
    by_error.sort_by(|&a, &b| error(b).total_cmp(&error(a)));
    let residual = |index: usize| {
        let [truth, predicted] = pairs[index];
        Residual {
            name: origin.caption(split, index),
            truth,
            predicted,
            cells: origin.cells(index),
        }
    };
    let scores = vec![Scores::Values {
        split: split.into(),
        target: target_name.into(),
        pairs: pairs.iter().copied().step_by(pairs.len().div_ceil(MAX_POINTS).max(1)).collect(),
        worst: by_error.into_iter().take(MAX_WORST).map(residual).collect(),
    }];
    let warnings = Vec::from_iter(baseline_warning(&standardised, head, split));
    Ok(Review { scores, baselines: baselines(&pairs, head), warnings, ..Review::default() })
}

fn mean(pairs: &[Pair], term: impl Fn(Pair) -> f64) -> f64 {
    pairs.iter().copied().map(term).sum::<f64>() / pairs.len() as f64
}

/// That of the predictions, and that of the targets' mean.
fn squared_errors(pairs: &[Pair]) -> [f64; 2] {
    let centre = mean(pairs, |[truth, _]| truth);
    [mean(pairs, |[a, b]| (a - b).powi(2)), mean(pairs, |[truth, _]| (truth - centre).powi(2))]
}

fn baselines(pairs: &[Pair], head: &Head) -> Vec<Baseline> {
    let mut truths = Vec::from_iter(pairs.iter().map(|pair| pair[0]));
    truths.sort_unstable_by(f64::total_cmp);
    let median = truths.get(truths.len() / 2).copied().unwrap_or_default();
    let absolute = [mean(pairs, |[a, b]| (a - b).abs()), mean(pairs, |[a, _]| (a - median).abs())];
    let baseline = |metric: &str, [model, trivial]: [f64; 2], rule: &str| Baseline {
        metric: format!("{metric}{}", head.suffix()),
        model,
        trivial,
        rule: rule.into(),
    };
    vec![
        baseline("rmse", squared_errors(pairs).map(f64::sqrt), "always the mean"),
        baseline("mae", absolute, "always the median"),
    ]
}

/// If the outputs explain no more of the variance than useless ones would: about 1 / count.
fn baseline_warning(standardised: &[Pair], head: &Head, split: &str) -> Option<String> {
    let (count, [mut loss, variance]) = (standardised.len() as f64, squared_errors(standardised));
    // On a compressed scale, the mean lies above the typical value.
    if head.predicts_mean {
        loss -= mean(standardised, |[truth, predicted]| predicted - truth).powi(2);
    }
    let by_chance = (4.0 / count + 0.005).min(0.5);
    (variance > 0.0 && 1.0 - loss / variance < by_chance).then(|| {
        format!("warning: the model is no better than always predicting the mean: on {count} {split} examples its loss{} is {loss:.3}, and the mean's is {variance:.3}", head.suffix())
    })
}
