//! How a model does on each held-out example.

use std::collections::BTreeMap;

use crate::model::{Reads, likeliest};
use crate::sources::{Batches, Origin, Prepared};
use crate::{Model, Result};
use gradkiln_report::{Mistake, Scores};

const MOST_MISTAKES: usize = 24;
const MOST_POINTS: usize = 2000;

/// On the test data, or else the validation data. Bytes have no such view.
pub(super) fn of(model: &Model, data: &Prepared) -> Result<Option<Scores>> {
    let split = if data.test.is_some() { "test" } else { "validation" }.to_owned();
    let (Some(batches), Some(origin)) = (data.test.as_ref().or(data.val.as_ref()), &data.held_out)
    else {
        return Ok(None);
    };
    Ok(Some(match &model.card.signature.reads {
        Reads::Bytes => return Ok(None),
        _ if !model.classes().is_empty() => classes(model, batches, origin, split)?,
        Reads::Table { encoding } => Scores::Values {
            split,
            target: encoding.target().into(),
            pairs: pairs(model, batches)?,
        },
        _ => Scores::Values { split, target: "y".into(), pairs: pairs(model, batches)? },
    }))
}

fn classes(model: &Model, batches: &Batches, origin: &Origin, split: String) -> Result<Scores> {
    let (mut counts, mut wrong, mut index) = (BTreeMap::new(), Vec::new(), 0);
    for batch in batches.epoch(0) {
        let (inputs, labels) = batch?;
        for (probabilities, truth) in
            model.answers(&inputs)?.iter().zip(Vec::<i64>::try_from(labels)?)
        {
            let (truth, predicted) = (truth as usize, likeliest(probabilities));
            *counts.entry((truth, predicted)).or_default() += 1;
            if predicted != truth {
                wrong.push((probabilities[predicted], index, truth, predicted));
            }
            index += 1;
        }
    }
    wrong.sort_by(|a, b| b.0.total_cmp(&a.0));
    let name = |index| match origin {
        Origin::Photos(photos) => photos
            .path(index)
            .and_then(|path| path.file_name())
            .unwrap_or_default()
            .display()
            .to_string(),
        Origin::Table(..) => format!("row {}", origin.name(index)),
        _ => format!("{split} example {}", origin.name(index)),
    };
    let mistakes =
        wrong.into_iter().take(MOST_MISTAKES).map(|(confidence, index, truth, predicted)| {
            Mistake {
                name: name(index),
                picture: origin.picture(index),
                truth,
                predicted,
                confidence,
            }
        });
    Ok(Scores::Classes {
        mistakes: mistakes.collect(),
        split,
        classes: model.classes().into(),
        counts,
    })
}

fn pairs(model: &Model, batches: &Batches) -> Result<Vec<[f64; 2]>> {
    let mut pairs = Vec::new();
    for batch in batches.epoch(0) {
        let (inputs, targets) = batch?;
        let truths = Vec::<f64>::try_from(model.in_units(&targets.f_reshape(-1)?))?;
        pairs.extend(
            truths
                .into_iter()
                .zip(model.answers(&inputs)?)
                .map(|(truth, answer)| [truth, answer[0]]),
        );
    }
    let stride = pairs.len().div_ceil(MOST_POINTS).max(1);
    Ok(pairs.into_iter().step_by(stride).collect())
}
