//! How a fit ended.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::Result;
use crate::error::look_up;

/// Why a fit stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It reached the limit on epochs.
    MaxEpochs,
    /// It reached the limit on steps.
    MaxSteps,
    /// This launch reached the limit on time.
    MaxTime,
    /// The growing patience ran out.
    Patience,
    /// The watched value stopped improving.
    Plateau,
    /// The caller called [`Fit::stop`](crate::Fit::stop).
    Requested,
    /// The interrupt flag was set. The fit was neither validated nor tested at its end.
    Interrupted,
    /// A loss or a weight became NaN or infinite. This is a failure.
    NonFinite,
}

impl std::fmt::Display for StopReason {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::MaxEpochs => "the last epoch is done",
            Self::MaxSteps => "the last step is done",
            Self::MaxTime => "the time is up",
            Self::Patience => "the patience ran out",
            Self::Plateau => "the watched value stopped improving",
            Self::Requested => "the caller asked for it",
            Self::Interrupted => "it was interrupted",
            Self::NonFinite => "the loss or the weights are no longer finite",
        })
    }
}

/// The number of examples of each stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Examples {
    /// The training examples.
    pub train: usize,
    /// The validation examples.
    pub val: usize,
    /// The test examples.
    pub test: usize,
}

/// The result of a fit. Its counts and times include earlier launches of a resumed one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Why it stopped.
    pub stop_reason: StopReason,
    /// Where a NaN or an infinity arose, if the fit diverged and could tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub divergence: Option<String>,
    /// The number of epochs, counting one that was cut short.
    pub epochs: u64,
    /// The number of optimizer steps.
    pub steps: u64,
    /// The number of elements of all parameters.
    pub parameters: usize,
    /// The device, such as `cpu` or `cuda:0`.
    pub device: String,
    /// The wall time.
    pub seconds: f64,
    /// The epoch with the best watched value.
    pub best_epoch: Option<u64>,
    /// Whether the weights went back to those of the best watched value.
    pub restored_best: bool,
    /// The sizes of the data.
    pub examples: Examples,
    /// The `val/…` and `test/…` values of the weights that the task is left with.
    #[serde(deserialize_with = "null_as_nan")]
    pub metrics: BTreeMap<String, f64>,
}

impl Summary {
    /// The metric of this name. The error lists the names that there are.
    pub fn value(&self, name: &str) -> Result<f64> {
        look_up(&self.metrics, name)
    }
}

/// JSON has no NaN, so an undefined metric is written as `null`.
fn null_as_nan<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, f64>, D::Error> {
    let values = BTreeMap::<String, Option<f64>>::deserialize(input)?;
    Ok(values.into_iter().map(|(name, value)| (name, value.unwrap_or(f64::NAN))).collect())
}
