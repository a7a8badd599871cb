//! Any file, for predicting its next byte.

use std::path::Path;

use gradkiln_data::Dataset;
use gradkiln_data::bytes::Windows;

use super::{Examples, Fitted, Origin, Parts};
use crate::Result;
use crate::model::{Reads, Signature, TrainingData};
use crate::recipe::sections::Sections;

const DEFAULT_CONTEXT: usize = 128;

/// A tenth of a large file would take longer to score than the training takes.
const MOST_DEFAULT_VAL_BYTES: f64 = (1 << 20) as f64;

pub(super) fn parts(path: &Path, recipe: &Sections, earlier: Option<Fitted>) -> Result<Parts> {
    let fitted = earlier.map_or_else(|| fit(path, recipe), Ok)?;
    let all = Windows::open(path, fitted.signature.input[0] as usize)?;
    let (train, val) = match fitted.training.tail {
        Some(fraction) => all.split(fraction).map(|(train, val)| (train, Some(val)))?,
        None => (all.shifted(), None),
    };
    let repeats = fitted.training.left_out.below(train.examples())?;
    let examples = |windows| Examples::new(windows, Origin::Rows);
    Ok(Parts {
        train: examples(train.without(&repeats)?),
        val: val.map(examples),
        test: None,
        fitted,
    })
}

fn fit(path: &Path, recipe: &Sections) -> Result<Fitted> {
    let context = recipe.data.context.unwrap_or(DEFAULT_CONTEXT);
    let all = Windows::open(path, context)?;
    let cap =
        if recipe.data.val.is_none() { MOST_DEFAULT_VAL_BYTES / all.scored() as f64 } else { 1.0 };
    let tail = recipe.data.val_fraction().map(|fraction| fraction.min(cap));
    let mut training = TrainingData { tail, ..TrainingData::default() };
    if let Some(fraction) = tail {
        let (train, val) = all.split(fraction)?;
        let repeats = train.repeating(&val)?;
        let (count, windows) = (repeats.len(), train.examples());
        if count * 10 > windows * 9 {
            training.notes.push("warning: the file repeats itself throughout, so validation shows only what the model remembers".into());
        } else if count > 0 {
            training.notes.push(format!(
                "left out {count} of {windows} training windows, which repeat the validation text"
            ));
            training.left_out = repeats.into_iter().collect();
        }
    }
    let signature = Signature {
        outputs: 256,
        ..Signature::new(Reads::Bytes, vec![context as i64], Vec::new())
    };
    Ok(Fitted { signature, training })
}

pub(super) fn read_for(
    path: &Path,
    signature: &Signature,
    notes: &mut Vec<String>,
) -> Result<Examples> {
    let windows = Windows::open(path, signature.input[0] as usize)?;
    if windows.left_out() > 0 {
        notes
            .push(format!("left out the first {} bytes, which fill no window", windows.left_out()));
    }
    Ok(Examples::new(windows, Origin::Rows))
}
