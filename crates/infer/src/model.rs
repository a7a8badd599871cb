//! An ONNX file and its card, checked against each other.

use std::path::Path;

use gradkiln_inputs::card::{Answers, Card, FORMAT, Head, READS, Reads};
use gradkiln_inputs::table::Encoding;
use serde::Deserialize;
use serde_json::Value;

use crate::graph::{Graph, Stored};
use crate::{Error, Result};

#[derive(Debug)]
pub(crate) struct Model {
    pub(crate) graph: Graph,
    pub(crate) reads: Reads,
    /// The shape of one example.
    pub(crate) input: Vec<usize>,
    pub(crate) head: Head,
    answers: Option<Answers>,
}

#[derive(Deserialize)]
struct Keys {
    reads: Reads,
    input: Vec<usize>,
    #[serde(flatten)]
    head: Head,
}

impl Model {
    /// Each file is its name and its contents.
    pub(crate) fn new(
        onnx: (&Path, impl AsRef<[u8]>),
        (path, json): (&Path, &[u8]),
    ) -> Result<Self> {
        let damaged = |error| Error::damaged(path, error);
        let mut card: Card = serde_json::from_slice(json).map_err(damaged)?;
        check_format(path, &card.entries.shift_remove("format").unwrap_or_default(), FORMAT)?;
        if let Some(format) = card.entries.get(READS).and_then(|it| it.pointer("/encoding/format"))
        {
            check_format(path, format, Encoding::FORMAT)?;
        }

        let stored = Stored::decode(onnx.0, onnx.1.as_ref())?;
        drop(onnx.1);
        if stored.card_checksum()? != card.checksum() {
            return Err(Error::CardOfAnotherModel { card: path.into(), model: onnx.0.into() });
        }
        let Keys { reads, input, head } = Keys::deserialize(&card.entries).map_err(damaged)?;
        Ok(Self { graph: stored.prepare()?, reads, input, answers: Answers::of(&head), head })
    }

    pub(crate) fn answers(&self) -> Result<&Answers> {
        let message = "this model continues a text, so it predicts no label or value: `score_text` scores one";
        self.answers.as_ref().ok_or_else(|| Error::BadInput(message.into()))
    }

    /// For an input, of which `what` is a description.
    pub(crate) fn wrong_kind<T>(&self, what: impl std::fmt::Display) -> Result<T> {
        let kind = match &self.reads {
            Reads::Table { encoding, .. } => {
                format!("rows with `{}`", input_columns(encoding).join("`, `"))
            }
            Reads::Images { .. } => "pictures".into(),
            Reads::Arrays => format!("NPZ rows of the shape {:?}", self.input),
            Reads::Bytes | Reads::Corpus { .. } => "a text to score".into(),
        };
        Err(Error::BadInput(format!(
            "{what} is not the kind of data that this model reads, which is {kind}"
        )))
    }
}

pub(crate) fn input_columns(encoding: &Encoding) -> Vec<&str> {
    encoding.sources().into_iter().map(|(name, _)| name).collect()
}

fn check_format(path: &Path, format: &Value, known: u32) -> Result<()> {
    match format.as_u64() {
        None => Err(Error::damaged(path, "it has no `format`, so it is no card")),
        Some(found) if found > known.into() => {
            Err(Error::NewerFormat { path: path.into(), found, known })
        }
        Some(_) => Ok(()),
    }
}
