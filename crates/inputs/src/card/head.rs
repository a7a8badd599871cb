//! The card's keys for what comes out of a network.

use serde::{Deserialize, Serialize};

use crate::numeric::Scale;

/// The stored names of the objectives.
pub const CLASSES: &str = "classes";
pub const VALUES: &str = "values";
pub const QUANTILES: &str = "quantiles";
pub const SEVERAL: &str = "several";
pub const LANGUAGE: &str = "language";
pub const NEXT_TOKEN: &str = "next_token";

/// What the outputs mean.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Head {
    pub objective: String,
    pub outputs: i64,
    /// Empty unless the objective is classes.
    pub classes: Vec<String>,
    /// How a regression's target is standardised.
    pub target_scaling: Option<Scale>,
    /// Whether a compressed target is trained towards its mean, or else towards a typical value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub predicts_mean: bool,
    /// What an example of each class counts in the loss, if they are balanced.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub class_weights: Vec<f64>,
    /// In ascending order. Their outputs follow that of the value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quantiles: Vec<f64>,
    /// Each of several targets, whose outputs lie side by side.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heads: Vec<Head>,
    /// The column's name, if it is one of several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

impl Head {
    pub fn new(objective: &str, outputs: i64) -> Self {
        Self { objective: objective.into(), outputs, ..Self::default() }
    }

    pub fn of_classes(classes: &[String]) -> Self {
        Self { classes: classes.into(), ..Self::new(CLASSES, classes.len() as i64) }
    }

    pub fn of_values(scale: Scale, quantiles: &[f64]) -> Self {
        let objective = if quantiles.is_empty() { VALUES } else { QUANTILES };
        let head = Self::new(objective, 1 + quantiles.len() as i64);
        let predicts_mean = scale.compression.is_some();
        Self { target_scaling: Some(scale), predicts_mean, quantiles: quantiles.into(), ..head }
    }

    /// Of each target by its name.
    pub fn of_targets(mut targets: Vec<(&str, Self)>) -> Self {
        if targets.len() == 1 {
            return targets.remove(0).1;
        }
        let named = |(name, head): (&str, Self)| Self { target: Some(name.into()), ..head };
        let heads = Vec::from_iter(targets.into_iter().map(named));
        let outputs = heads.iter().map(|head| head.outputs).sum();
        Self { heads, ..Self::new(SEVERAL, outputs) }
    }

    /// Those of its targets, however many it has.
    pub fn each_mut(&mut self) -> &mut [Self] {
        if self.heads.is_empty() { std::slice::from_mut(self) } else { &mut self.heads }
    }

    /// What follows the name of a metric or a column, to say which target it is of.
    pub fn suffix(&self) -> String {
        self.target.as_ref().map_or(String::new(), |name| format!("_{name}"))
    }
}
