//! A classifier's part of the report.

use std::collections::BTreeMap;

use gradkiln_data::inputs::card::{Answers, argmax};
use gradkiln_report::{Baseline, Mistake, Scores};

use crate::Result;
use crate::job::Review;
use crate::jobs::objectives::{HeldOut, MAX_WORST, to_vec};
use crate::jobs::signature::Head;
use crate::jobs::tensors::TARGET;

pub(super) fn review(head: &Head, held_out: HeldOut) -> Result<Review> {
    let Some(answers) = Answers::of(head) else { return Ok(Review::default()) };
    let HeldOut { batches, origin, split, .. } = held_out;
    let (mut counts, mut sizes) = (BTreeMap::new(), vec![0.0; head.classes.len()]);
    let (mut wrong, mut index, mut summed_loss) = (Vec::new(), 0, 0.0);
    for batch in batches {
        let (logits, batch) = batch?;
        let rows = answers.values(&to_vec(&logits)?);
        for (probabilities, truth) in rows.iter().zip(to_vec(&batch[TARGET])?) {
            let (truth, predicted) = (truth as usize, argmax(probabilities));
            *counts.entry((truth, predicted)).or_default() += 1;
            sizes[truth] += 1.0;
            summed_loss -= probabilities[truth].max(f32::MIN_POSITIVE.into()).ln();
            if predicted != truth {
                wrong.push((probabilities[predicted], index, truth, predicted));
            }
            index += 1;
        }
    }

    let count = index as f64;
    let (accuracy, share) = (1.0 - wrong.len() as f64 / count, sizes[argmax(&sizes)] / count);
    let shares = sizes.iter().filter(|&&size| size > 0.0).map(|size| size / count);
    let entropy = -shares.map(|share| share * share.ln()).sum::<f64>();
    let baseline = |metric: &str, model, trivial, rule: &str| Baseline {
        metric: format!("{metric}{}", head.suffix()),
        model,
        trivial,
        rule: rule.into(),
    };
    let baselines = vec![
        baseline("accuracy", accuracy, share, "always the commonest class"),
        baseline("log loss", summed_loss / count, entropy, "always the classes' shares"),
    ];
    // Two standard errors. A balanced model gives up accuracy on purpose.
    let by_chance = (2.0 * (share * (1.0 - share) / count).sqrt()).min((1.0 - share) / 2.0);
    let is_useless = accuracy < share + by_chance && head.class_weights.is_empty();
    let warnings = Vec::from_iter(is_useless.then(|| {
        format!("warning: the model is no better than always predicting the commonest class: on {count} {split} examples its accuracy{} is {accuracy:.3}, and that class's share is {share:.3}", head.suffix())
    }));

    wrong.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mistake = |(confidence, index, truth, predicted)| {
        let (name, picture) = (origin.caption(split, index), origin.thumbnail(index));
        Mistake { name, picture, truth, predicted, confidence, cells: origin.cells(index) }
    };
    let scores = vec![Scores::Classes {
        split: split.into(),
        target: head.target.clone(),
        classes: head.classes.clone(),
        counts,
        mistakes: wrong.into_iter().take(MAX_WORST).map(mistake).collect(),
    }];
    Ok(Review { scores, baselines, warnings, ..Review::default() })
}
