//! The card's keys for what goes into a network and what comes out.

use gradkiln_data::table::Scale;
use serde::{Deserialize, Serialize};

use super::scaling::Scaling;

/// The stored names of the objectives.
pub(crate) const CLASSES: &str = "classes";
pub(crate) const VALUES: &str = "values";
pub(crate) const NEXT_TOKEN: &str = "next_token";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// The shape of one example.
    pub(crate) input: Vec<i64>,
    /// What the model applies to its inputs before the network.
    pub(crate) scaling: Option<Scaling>,
    pub(crate) objective: String,
    pub(crate) outputs: i64,
    /// Empty unless the objective is classes.
    pub(crate) classes: Vec<String>,
    /// How a regression's target is standardised.
    pub(crate) target_scaling: Option<Scale>,
}

impl Signature {
    pub(crate) fn new(input: Vec<i64>, objective: &str, outputs: i64) -> Self {
        let (objective, classes) = (objective.into(), Vec::new());
        Self { input, scaling: None, objective, outputs, classes, target_scaling: None }
    }

    pub(crate) fn of_classes(input: Vec<i64>, classes: &[String]) -> Self {
        Self { classes: classes.into(), ..Self::new(input, CLASSES, classes.len() as i64) }
    }

    pub(crate) fn of_values(input: Vec<i64>, scale: Scale) -> Self {
        Self { target_scaling: Some(scale), ..Self::new(input, VALUES, 1) }
    }
}
