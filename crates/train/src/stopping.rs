//! Early stopping, and the best score so far.

use gradkiln_backend::{Float, options};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Result, StopReason};

/// The value that early stopping, best checkpoints and plateau schedules follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watch {
    pub(crate) name: String,
    pub(crate) maximize: bool,
}

impl Watch {
    /// A value that is better when lower, such as `val/loss`.
    pub fn min(name: impl Into<String>) -> Self {
        Self { name: name.into(), maximize: false }
    }

    /// A value that is better when higher, such as `val/accuracy`.
    pub fn max(name: impl Into<String>) -> Self {
        Self { name: name.into(), maximize: true }
    }
}

/// When to end a fit early. Its "epochs" are validations when those come at other intervals.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Stop {
    /// Only the limits end the fit.
    #[default]
    Never,
    /// A patience that grows with each significant improvement.
    Patience(GrowingPatience),
    /// A fixed number of epochs without improvement.
    Plateau(NoImprovement),
}

options! {
    /// Stops at the epoch that equals the patience, which each significant improvement raises in
    /// proportion to the epochs so far.
    pub struct GrowingPatience {
        /// The patience at the start.
        min_epochs: u64 = 5,
        /// An improvement is significant above `1 - improvement_thresh` of the best score's size.
        improvement_thresh: f64 = 0.995,
        /// A significant improvement at epoch `n` raises the patience to `n` times this.
        patience_incr: f64 = 1.5,
    }
}

options! {
    /// Stops after a run of epochs without improvement, as Lightning's `EarlyStopping`.
    pub struct NoImprovement {
        /// The length of that run.
        patience: u64 = 3,
        /// What an improvement must exceed to count.
        min_delta: f64 = 0.0,
        /// The epoch before which it never stops.
        min_epochs: u64 = 0,
    }
}

impl Stop {
    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::Never => Ok(()),
            Self::Patience(GrowingPatience { improvement_thresh, patience_incr, .. }) => {
                let is_fraction = *improvement_thresh > 0.0 && *improvement_thresh <= 1.0;
                require(is_fraction, "`improvement_thresh` must be above 0 and at most 1")?;
                let grows = *patience_incr > 1.0 && patience_incr.is_finite();
                require(grows, "`patience_incr` must be above 1")
            }
            Self::Plateau(options) => {
                require(options.patience >= 1, "`patience` must be at least 1")?;
                require(options.min_delta >= 0.0, "`min_delta` must be at least 0")
            }
        }
    }
}

/// The history of the watched value, as far as stopping needs it. Here lower is always better.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EarlyStopping {
    /// The number of scores so far.
    rounds: u64,
    best: Option<Float>,
    /// The round and score of the latest significant improvement.
    #[serde(rename = "clear_gain")]
    improvement: Option<(u64, Float)>,
}

impl EarlyStopping {
    /// Takes in the next score, and says whether it is the best so far. NaN never is.
    pub(crate) fn observe(&mut self, score: f64, stop: &Stop) -> bool {
        self.rounds = self.rounds.saturating_add(1);
        let best = self.best.map_or(f64::INFINITY, |best| best.0);
        let is_significant = match (stop, self.improvement) {
            (Stop::Never, _) | (_, None) => score < best,
            (Stop::Patience(options), _) => {
                best - score > (1.0 - options.improvement_thresh) * best.abs()
            }
            (Stop::Plateau(options), Some((_, reference))) => {
                score < reference.0 - options.min_delta
            }
        };
        if is_significant {
            self.improvement = Some((self.rounds, Float(score)));
        }
        if score < best {
            self.best = Some(Float(score));
        }
        score < best
    }

    /// The round at which the fit stops, unless there is a significant improvement first.
    pub(crate) fn patience(&self, stop: &Stop) -> Option<f64> {
        let improved_at = self.improvement.map_or(0, |(round, _)| round) as f64;
        let (round, min_epochs) = match stop {
            Stop::Never => return None,
            Stop::Patience(options) => (improved_at * options.patience_incr, options.min_epochs),
            Stop::Plateau(options) => (improved_at + options.patience as f64, options.min_epochs),
        };
        Some(round.max(min_epochs as f64))
    }

    pub(crate) fn reason_to_stop(&self, stop: &Stop) -> Option<StopReason> {
        let is_plateau = matches!(stop, Stop::Plateau(_));
        let reason = if is_plateau { StopReason::Plateau } else { StopReason::Patience };
        (self.rounds > 0 && self.patience(stop)? <= self.rounds as f64).then_some(reason)
    }
}
