//! How far a fit has come, and whether it goes on.

use std::collections::BTreeMap;
use std::time::Instant;

use gradkiln_backend::{Float, State};
use gradkiln_data::StreamPosition;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::record::{from_stored, to_stored};
use crate::trainer::Settings;
use crate::{Every, Result, StopReason, Values, ValuesKind};

#[derive(Debug)]
pub(super) struct Progress {
    /// The epoch of the latest step, from 1.
    pub(super) epoch: u64,
    /// The epochs that have ended.
    pub(super) epochs: u64,
    /// The batches that are done in the epoch after those.
    pub(super) batches: usize,
    pub(super) steps: u64,
    /// The learning rate of the latest step.
    lr: f64,
    validation: Option<Snapshot>,
    /// `None` at the start of an epoch, and for data that is no stream.
    pub(super) stream: Option<StreamProgress>,

    /// The name of each validation set's loss.
    val_losses: Vec<String>,
    /// `None` without validation data.
    validate_every: Option<Every>,
    batches_per_step: usize,
    /// A stream may end sooner.
    pub(super) batches_per_epoch: usize,
    pub(super) last_step: u64,

    pub(super) launched_at: Instant,
    /// The wall time of earlier launches.
    earlier_seconds: f64,
    /// The training time of this epoch.
    pub(super) train_seconds: f64,

    /// Whether a checkpoint has all that happened so far.
    pub(super) is_saved: bool,
    pub(super) is_stop_requested: bool,
    pub(super) stop_reason: Option<StopReason>,
    /// Where a loss that is not finite came from.
    pub(super) divergence: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StreamProgress {
    pub(super) position: StreamPosition,
    pub(super) has_ended: bool,
}

/// The validation values of the weights at one step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub(super) epoch: u64,
    step: u64,
    pub(super) values: BTreeMap<String, Float>,
}

/// A checkpoint's `progress`, which also holds the history of the watched value.
#[derive(Serialize, Deserialize)]
struct Stored<H> {
    epochs: u64,
    batches: usize,
    steps: u64,
    lr: f64,
    train_seconds: f64,
    validation: Option<Snapshot>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stream: Option<StreamProgress>,
    #[serde(flatten)]
    history: H,
}

impl Progress {
    pub(super) fn new(settings: &Settings, train_batches: usize, val_losses: Vec<String>) -> Self {
        Self {
            epoch: 0,
            epochs: 0,
            batches: 0,
            steps: 0,
            lr: 0.0,
            validation: None,
            stream: None,
            validate_every: val_losses.first().map(|_| settings.validate_every),
            val_losses,
            batches_per_step: settings.accumulate,
            batches_per_epoch: settings.batches_per_epoch(train_batches),
            last_step: settings.total_steps(train_batches),
            launched_at: Instant::now(),
            earlier_seconds: 0.0,
            train_seconds: 0.0,
            is_saved: false,
            is_stop_requested: false,
            stop_reason: None,
            divergence: None,
        }
    }

    pub(super) fn begin_step(&mut self, lr: f64) {
        (self.epoch, self.lr, self.is_saved) = (self.epochs + 1, lr, false);
    }

    /// The last step of an epoch may have fewer batches than the others.
    pub(super) fn batches_in_step(&self) -> usize {
        self.batches_per_step.min(self.batches_per_epoch - self.batches)
    }

    pub(super) fn end_step(&mut self, batches: usize, stream: Option<StreamProgress>) {
        (self.batches, self.steps, self.stream) = (self.batches + batches, self.steps + 1, stream);
    }

    pub(super) fn is_epoch_done(&self) -> bool {
        self.batches == self.batches_per_epoch
            || self.stream.as_ref().is_some_and(|it| it.has_ended)
    }

    pub(super) fn end_epoch(&mut self, values: BTreeMap<String, f64>) -> Values {
        (self.epochs, self.batches, self.stream, self.is_saved) = (self.epoch, 0, None, false);
        let train_seconds = Some(std::mem::take(&mut self.train_seconds));
        Values { train_seconds, ..self.values(ValuesKind::Epoch, values) }
    }

    /// `values`, labelled with the present epoch, step and learning rate.
    pub(super) fn values(&self, kind: ValuesKind, values: BTreeMap<String, f64>) -> Values {
        let Self { epoch, steps: step, lr, .. } = *self;
        Values { kind, epoch, step, lr, values, train_seconds: None, patience: None }
    }

    pub(super) fn snapshot(&self, values: &BTreeMap<String, f64>) -> Snapshot {
        Snapshot { epoch: self.epoch, step: self.steps, values: to_stored(values) }
    }

    pub(super) fn is_validation_due(&self) -> bool {
        let ends_epoch = self.is_epoch_done();
        let is_on_time = match self.validate_every {
            Some(Every::Epochs(interval)) => ends_epoch && self.epoch.is_multiple_of(interval),
            Some(Every::Steps(interval)) => self.steps > 0 && self.steps.is_multiple_of(interval),
            None => return false,
        };
        let is_last = ends_epoch && self.steps == self.last_step;
        (is_on_time || is_last) && !self.is_validated()
    }

    pub(super) fn record_validation(&mut self, values: &BTreeMap<String, f64>) {
        (self.validation, self.is_saved) = (Some(self.snapshot(values)), false);
    }

    pub(super) fn is_validated(&self) -> bool {
        self.validation.as_ref().is_some_and(|latest| latest.step == self.steps)
    }

    /// The validation values of the present weights. There are none if a step has come since.
    pub(super) fn current_validation(&self) -> BTreeMap<String, f64> {
        match &self.validation {
            Some(latest) if self.is_validated() => from_stored(&latest.values),
            _ => BTreeMap::new(),
        }
    }

    pub(super) fn seconds(&self) -> f64 {
        self.earlier_seconds + self.launched_at.elapsed().as_secs_f64()
    }

    pub(super) fn is_running(&self) -> bool {
        self.stop_reason.is_none()
    }

    /// Whether the fit has ended in a way that leaves out the final validation and the test.
    pub(super) fn is_aborted(&self) -> bool {
        matches!(self.stop_reason, Some(StopReason::NonFinite | StopReason::Interrupted))
    }

    pub(super) fn stop_unless_finite(&mut self, values: &Values) {
        let is_loss = |name: &String| {
            name.split('/').nth(1) == Some("loss") || self.val_losses.contains(name)
        };
        if values.values.iter().any(|(name, value)| is_loss(name) && !value.is_finite()) {
            self.stop_reason = Some(StopReason::NonFinite);
        }
    }

    pub(super) fn save(&self, state: &mut State, history: impl Serialize) -> Result<()> {
        let Self { epochs, batches, steps, lr, train_seconds, .. } = *self;
        let (validation, stream) = (self.validation.clone(), self.stream.clone());
        let stored =
            Stored { epochs, batches, steps, lr, train_seconds, validation, stream, history };
        state.put("progress", &stored)?;
        Ok(state.put("seconds", &self.seconds())?)
    }

    pub(super) fn load(&mut self, state: &State) -> Result<()> {
        let Stored { epochs, batches, steps, lr, train_seconds, validation, stream, history: () } =
            state.get("progress")?;
        require(
            epochs <= steps && steps <= i64::MAX as u64 && batches <= self.batches_per_epoch,
            format!("no fit can be at batch {batches} after {epochs} epochs and {steps} steps"),
        )?;
        require(
            steps <= self.last_step,
            format!("it has done {steps} steps, and the limits now allow only {}", self.last_step),
        )?;
        let (epoch, earlier_seconds) = (epochs + u64::from(batches > 0), state.get("seconds")?);
        (self.epoch, self.epochs, self.batches, self.steps) = (epoch, epochs, batches, steps);
        (self.lr, self.validation, self.stream) = (lr, validation, stream);
        (self.train_seconds, self.earlier_seconds) = (train_seconds, earlier_seconds);
        Ok(())
    }
}
