//! The card's keys for what goes into a network and what comes out.

pub(crate) use gradkiln_data::inputs::card::{
    CLASSES, Head, LANGUAGE, NEXT_TOKEN, QUANTILES, SEVERAL, VALUES,
};
use gradkiln_models::layers::Columns;
use serde::{Deserialize, Serialize};

use super::scaling::Scaling;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// The shape of one example.
    pub(crate) input: Vec<i64>,
    /// What the model applies to its inputs before the network.
    pub(crate) scaling: Option<Scaling>,
    /// What the inputs are, if the network embeds a table's columns.
    pub(crate) columns: Option<Columns>,
    /// The number of networks, each of which is trained without one fold.
    pub(crate) folds: Option<usize>,
    /// Whether the outputs get a scale and a shift that are fitted on the validation data.
    #[serde(default)]
    pub(crate) calibrated: bool,
    #[serde(flatten)]
    pub(crate) head: Head,
}

impl Signature {
    pub(crate) fn new(input: Vec<i64>, head: Head) -> Self {
        Self { input, scaling: None, columns: None, folds: None, calibrated: false, head }
    }
}
