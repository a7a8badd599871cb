//! The card's keys for what goes into a network and what comes out.

use gradkiln_data::table::Scale;
use gradkiln_models::layers::Columns;
use serde::{Deserialize, Serialize};

use super::scaling::Scaling;

/// The stored names of the objectives.
pub(crate) const CLASSES: &str = "classes";
pub(crate) const VALUES: &str = "values";
pub(crate) const QUANTILES: &str = "quantiles";
pub(crate) const SEVERAL: &str = "several";
pub(crate) const LANGUAGE: &str = "language";
pub(crate) const NEXT_TOKEN: &str = "next_token";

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

/// What the outputs mean.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) objective: String,
    pub(crate) outputs: i64,
    /// Empty unless the objective is classes.
    pub(crate) classes: Vec<String>,
    /// How a regression's target is standardised.
    pub(crate) target_scaling: Option<Scale>,
    /// Whether a compressed target is trained towards its mean, or else towards a typical value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) predicts_mean: bool,
    /// What an example of each class counts in the loss, if they are balanced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) class_weights: Vec<f64>,
    /// In ascending order. Their outputs follow that of the value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) quantiles: Vec<f64>,
    /// Each of several targets, whose outputs lie side by side.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) heads: Vec<Head>,
    /// The column's name, if it is one of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) target: Option<String>,
}

impl Signature {
    pub(crate) fn new(input: Vec<i64>, head: Head) -> Self {
        Self { input, scaling: None, columns: None, folds: None, calibrated: false, head }
    }
}

impl Head {
    pub(crate) fn new(objective: &str, outputs: i64) -> Self {
        Self { objective: objective.into(), outputs, ..Self::default() }
    }

    pub(crate) fn of_classes(classes: &[String]) -> Self {
        Self { classes: classes.into(), ..Self::new(CLASSES, classes.len() as i64) }
    }

    pub(crate) fn of_values(scale: Scale, quantiles: &[f64]) -> Self {
        let objective = if quantiles.is_empty() { VALUES } else { QUANTILES };
        let head = Self::new(objective, 1 + quantiles.len() as i64);
        let predicts_mean = scale.compression.is_some();
        Self { target_scaling: Some(scale), predicts_mean, quantiles: quantiles.into(), ..head }
    }

    /// Of each target by its name.
    pub(crate) fn of_targets(mut targets: Vec<(&str, Self)>) -> Self {
        if targets.len() == 1 {
            return targets.remove(0).1;
        }
        let named = |(name, head): (&str, Self)| Self { target: Some(name.into()), ..head };
        let heads = Vec::from_iter(targets.into_iter().map(named));
        let outputs = heads.iter().map(|head| head.outputs).sum();
        Self { heads, ..Self::new(SEVERAL, outputs) }
    }

    /// Those of its targets, however many it has.
    pub(crate) fn each_mut(&mut self) -> &mut [Self] {
        if self.heads.is_empty() { std::slice::from_mut(self) } else { &mut self.heads }
    }

    /// What follows the name of a metric or a column, to say which target it is of.
    pub(crate) fn suffix(&self) -> String {
        self.target.as_ref().map_or(String::new(), |name| format!("_{name}"))
    }
}
