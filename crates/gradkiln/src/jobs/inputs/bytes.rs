//! Any file, for predicting its next byte.

use gradkiln_backend::Kind;
use gradkiln_data::bytes::Windows;
use gradkiln_data::{DataKind, Dataset};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Fitted, Input, InputKind, NewData, Parts, Request, from_card};
use crate::Result;
use crate::jobs::examples::Numbered;
use crate::jobs::signature::NEXT_TOKEN;
use crate::jobs::{Examples, Head, Inputs, Signature, TrainingData};
use crate::recipe::Source;

const DEFAULT_CONTEXT: usize = 128;

/// A tenth of a large file would take longer to score than the training takes.
const MAX_DEFAULT_VAL_BYTES: f64 = (1 << 20) as f64;

pub(super) const BYTES: InputKind = InputKind {
    name: "bytes",
    noun: "byte files",
    keys: &["data.context"],
    is_bytes: true,
    recognises: |probe| matches!(probe.format, DataKind::Bytes | DataKind::Table),
    base_recipe: |_| Ok("bytes"),
    fit,
    from_card: from_card::<ByteInput>,
};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "bytes")]
struct ByteInput {}

fn fit(request: &Request) -> Result<(Fitted, Parts)> {
    let data = &request.settings.data;
    let context = data.context.unwrap_or(DEFAULT_CONTEXT);
    let all = Windows::open(request.source.path(request.data.verbose)?, context)?;
    let cap = if data.val.is_none() { MAX_DEFAULT_VAL_BYTES / all.scored() as f64 } else { 1.0 };
    let tail = data.val_fraction().map(|fraction| fraction.min(cap));
    let mut training = TrainingData { tail, ..TrainingData::default() };
    if let Some(fraction) = tail {
        let (train, val) = all.split(fraction)?;
        let repeats = train.duplicates_of(&val)?;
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
    let signature = Signature::new(vec![context as i64], Head::new(NEXT_TOKEN, 256));
    let fitted = Fitted::new(json!(ByteInput {}), signature, training);
    ByteInput {}.reload(request, &fitted).map(|parts| (fitted, parts))
}

fn open(source: &Source, data: &Inputs, signature: &Signature) -> Result<Windows> {
    Ok(Windows::open(source.path(data.verbose)?, signature.input[0] as usize)?)
}

impl Input for ByteInput {
    fn describe(&self, size: &str) -> String {
        format!("windows of {size} bytes")
    }

    fn reload(&self, request: &Request, fitted: &Fitted) -> Result<Parts> {
        let all = open(&request.source, &request.data, &fitted.signature)?;
        let (train, val) = match fitted.training.tail {
            Some(fraction) => all.split(fraction).map(|(train, val)| (train, Some(val)))?,
            None => (all.shifted(), None),
        };
        let repeats = fitted.training.left_out.below(train.examples())?;
        let examples = |windows| Examples::new(windows, Numbered);
        Ok(Parts::new(examples(train.without(&repeats)?), val.map(examples)))
    }

    fn read(&self, new: &NewData, notes: &mut Vec<String>) -> Result<Option<Examples>> {
        if !new.source.is_file() && !matches!(new.source.format(), Ok(DataKind::Bytes)) {
            return Ok(None);
        }
        let windows = open(&new.source, new.data, new.signature)?;
        if let left_out @ 1.. = windows.left_out() {
            notes.push(format!("left out the first {left_out} bytes, which fill no window"));
        }
        Ok(Some(Examples::new(windows, Numbered)))
    }

    fn kind(&self, _: &Signature) -> Kind {
        Kind::Int64
    }
}
