//! How a source is recognised, fitted on its training examples, and turned into named tensors.

mod arrays;
mod bytes;
pub(crate) mod corpus;
mod npz;
pub(crate) mod pictures;
pub(crate) mod table;

use std::ops::Range;

use gradkiln_backend::Kind;
use gradkiln_data::DataKind;
pub(crate) use gradkiln_data::inputs::card::READS;
use gradkiln_data::text::Tokenizer;
use gradkiln_models::pretrained::Pretrained;
use serde::de::DeserializeOwned;

use super::examples::Examples;
use super::new_data::Inputs;
use super::scaling::Scaling;
use super::signature::Signature;
use super::split::TrainingData;
use crate::Result;
use crate::job::{Budget, Card, TextModel};
use crate::recipe::{Settings, Source};

/// The first row that recognises a source reads it.
pub(super) const INPUTS: &[InputKind] = &[
    pictures::IN_MEMORY,
    pictures::PHOTOS,
    corpus::CORPUS,
    table::TABLE,
    arrays::ARRAYS,
    bytes::BYTES,
];

/// A kind of data, before anything is fitted.
pub(super) struct InputKind {
    /// The card's `reads.kind`.
    pub(super) name: &'static str,
    /// What messages call its sources.
    pub(super) noun: &'static str,
    /// The keys of `[data]` that it takes, besides those that every input takes.
    pub(super) keys: &'static [&'static str],
    /// Whether it needs a network that [reads bytes](gradkiln_models::networks::Architecture::reads_bytes).
    pub(super) is_bytes: bool,
    pub(super) recognises: fn(&Probe) -> bool,
    /// The built-in recipe that is tuned for a source.
    pub(super) base_recipe: fn(&Source) -> Result<&'static str>,
    pub(super) fit: fn(&Request) -> Result<(Fitted, Parts)>,
    pub(super) from_card: fn(&Card) -> Result<Box<dyn Input>>,
}

/// What is known of a source before it is read.
pub(super) struct Probe {
    pub(super) format: DataKind,
    pub(super) has_target: bool,
    pub(super) network_reads_bytes: bool,
    pub(super) network_is_decoder: bool,
}

/// The training data to read.
pub(crate) struct Request<'a> {
    pub(super) settings: &'a Settings,
    pub(super) source: Source,
    pub(super) data: Inputs,
    /// Only while fitting.
    pub(super) pretrained: Option<&'a Pretrained>,
    /// Likewise.
    pub(super) text_model: Option<&'a TextModel>,
    /// Whether the network takes a table's categories and words as indices.
    pub(super) embeds_columns: bool,
}

/// Other data to read as the training data was read.
pub(crate) struct NewData<'a> {
    pub(super) source: Source,
    pub(super) data: &'a Inputs,
    pub(super) signature: &'a Signature,
    /// If it is not, the targets are dummies.
    pub(super) is_labelled: bool,
}

/// What an input finds out when a run begins. The card stores it.
pub(crate) struct Fitted {
    /// The [`Input`] itself.
    pub(super) reads: serde_json::Value,
    pub(super) signature: Signature,
    pub(super) training: TrainingData,
    pub(super) budget: Option<Budget>,
}

impl Fitted {
    pub(super) fn new(
        reads: serde_json::Value,
        signature: Signature,
        training: TrainingData,
    ) -> Self {
        Self { reads, signature, training, budget: None }
    }
}

pub(crate) struct Parts {
    pub(super) train: Examples,
    pub(super) val: Option<Examples>,
    pub(super) test: Option<Examples>,
    /// The keys of `[augment]` that apply to them.
    pub(super) augmentations: &'static [&'static str],
}

impl Parts {
    fn new(train: Examples, val: Option<Examples>) -> Self {
        Self { train, val, test: None, augmentations: &[] }
    }
}

/// A fitted input. It guesses nothing.
pub(crate) trait Input: std::fmt::Debug + Send {
    /// The examples in words. `size` is their shape.
    fn describe(&self, size: &str) -> String;

    /// Reads the training data again, with the split that it had.
    fn reload(&self, request: &Request, fitted: &Fitted) -> Result<Parts>;

    /// Returns `None` for data of another kind.
    fn read(&self, new: &NewData, notes: &mut Vec<String>) -> Result<Option<Examples>>;

    /// The type of the network's input.
    fn kind(&self, signature: &Signature) -> Kind {
        signature.scaling.as_ref().map_or(Kind::Float, Scaling::kind)
    }

    /// The names of a table's targets.
    fn target_names(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Each column of a table, with the inputs that come from it.
    fn columns(&self) -> Vec<(&str, Range<usize>)> {
        Vec::new()
    }

    /// The columns of a table that only name its rows.
    fn identifiers(&self) -> &[String] {
        &[]
    }

    /// What turns its texts into tokens.
    fn tokenizer(&self) -> Option<&Tokenizer> {
        None
    }

    /// Whether it would be fitted differently for another network.
    fn depends_on_network(&self) -> bool {
        false
    }
}

fn from_card<I: Input + DeserializeOwned + 'static>(card: &Card) -> Result<Box<dyn Input>> {
    Ok(Box::new(card.get::<I>(READS)?))
}
