//! What a fit tells its caller and its sinks.

use std::collections::BTreeMap;

use gradkiln_backend::Float;
use serde::{Deserialize, Serialize};

use crate::error::look_up;
use crate::{Examples, Picture, Profile, Result, Summary};

/// Something that happened in a fit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Record<'a> {
    /// The fit starts or resumes.
    Start(&'a Plan),
    /// An optimizer step is done. This comes for every step, and waits for no device.
    #[non_exhaustive]
    Progress {
        /// The epoch, from 1.
        epoch: u64,
        /// The number of steps so far.
        step: u64,
    },
    /// The values of a logged step, a validation or an epoch.
    Values(&'a Values),
    /// An image that the task has logged.
    Picture(&'a Picture),
    /// Where the time went, at the end of a fit that [profiles](crate::Trainer::profile).
    Profile(&'a Profile),
    /// Something was wrong, and the fit goes on.
    Warning(&'a str),
    /// The fit is over.
    End(&'a Summary),
}

/// What a fit is about to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The number of elements of all parameters.
    pub parameters: usize,
    /// The device, such as `cpu` or `cuda:0`.
    pub device: String,
    /// The sizes of the data. The test set is not known yet.
    pub examples: Examples,
    /// The number of optimizer steps in an epoch. For a stream it is only an upper bound.
    pub steps_per_epoch: u64,
    /// Whether the training data is a stream, whose length is not known.
    pub is_stream: bool,
    /// The number of steps at which the fit ends at the latest.
    pub last_step: u64,
    /// Whether early stopping or a time limit may end it sooner.
    pub may_stop_early: bool,
    /// The steps that an earlier launch has done.
    pub resumed_at: u64,
}

/// Whether values are those of a step or of an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ValuesKind {
    /// One step's values, or those of a validation within an epoch.
    Step,
    /// An epoch's values.
    Epoch,
}

/// The values at one point of a fit. As JSON, this is a line of `metrics.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Values {
    /// Whether they belong to a step or an epoch.
    pub kind: ValuesKind,
    /// The epoch, from 1.
    pub epoch: u64,
    /// The number of optimizer steps so far.
    pub step: u64,
    /// The learning rate of the first optimizer's latest step.
    pub lr: f64,
    /// The values, by names such as `train/loss` and `val/accuracy`.
    #[serde(flatten)]
    pub values: BTreeMap<String, f64>,
    /// The wall time of an epoch's training pass, with loading, logging and metrics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub train_seconds: Option<f64>,
    /// Under early stopping, the epoch or validation at which the fit ends unless it improves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patience: Option<f64>,
}

impl Values {
    /// The value of this name. The error lists the names that there are.
    pub fn value(&self, name: &str) -> Result<f64> {
        look_up(&self.values, name)
    }

    /// Each value, and each other field that is worth a curve.
    pub fn scalars(&self) -> impl Iterator<Item = (&str, f64)> {
        let fields = [
            ("lr", Some(self.lr)),
            ("epoch", Some(self.epoch as f64)),
            ("train_seconds", self.train_seconds),
            ("patience", self.patience),
        ];
        let logged = self.values.iter().map(|(name, value)| (name.as_str(), *value));
        logged.chain(fields.into_iter().filter_map(|(name, value)| Some((name, value?))))
    }
}

/// Values in the form in which JSON keeps NaN and infinity.
pub(crate) fn to_stored(values: &BTreeMap<String, f64>) -> BTreeMap<String, Float> {
    values.iter().map(|(name, value)| (name.clone(), Float(*value))).collect()
}

pub(crate) fn from_stored(values: &BTreeMap<String, Float>) -> BTreeMap<String, f64> {
    values.iter().map(|(name, value)| (name.clone(), value.0)).collect()
}
