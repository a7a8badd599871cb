//! Any file, for predicting its next byte.

use std::path::Path;

use gradkiln_data::bytes::Windows;

use super::{Examples, Origin, Parts};
use crate::Result;
use crate::model::{Reads, Signature};
use crate::recipe::sections::Sections;

const DEFAULT_CONTEXT: usize = 128;

/// A tenth of a large file would take longer to score than the training takes.
const MOST_DEFAULT_VAL_BYTES: f64 = (1 << 20) as f64;

pub(super) fn parts(path: &Path, recipe: &Sections) -> Result<Parts> {
    let context = recipe.data.context.unwrap_or(DEFAULT_CONTEXT);
    let all = Windows::open(path, context)?;
    let cap =
        if recipe.data.val.is_none() { MOST_DEFAULT_VAL_BYTES / all.scored() as f64 } else { 1.0 };
    let (train, val) = match recipe.data.val_fraction() {
        Some(fraction) => all.split(fraction.min(cap)).map(|(train, val)| (train, Some(val)))?,
        None => (all.shifted(), None),
    };
    let signature = Signature {
        outputs: 256,
        ..Signature::new(Reads::Bytes, vec![context as i64], Vec::new())
    };
    let examples = |windows| Examples::new(windows, Origin::Rows);
    Ok(Parts { train: examples(train), val: val.map(examples), test: None, signature })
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
