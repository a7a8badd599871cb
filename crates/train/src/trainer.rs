//! The settings of a fit. `Trainer::fit` itself is in `fit/start.rs`.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use gradkiln_backend::Precision;
use gradkiln_backend::collectives::World;
use gradkiln_data::{Batch, Loader};

use crate::error::require;
use crate::settings::settings;
use crate::sinks::Sink;
use crate::{Checkpoints, Every, Result, Stop, Watch};

/// The settings and sinks of any number of fits. A fit changes none of the settings.
#[derive(Default)]
#[must_use]
pub struct Trainer {
    pub(crate) settings: Settings,
    pub(crate) sinks: Vec<Box<dyn Sink>>,
}

gradkiln_backend::debug_fields!([] Trainer { settings });

settings! {
    Trainer.settings: Settings;

    /// The seed from which libtorch's generator is set before each step. The default is 0.
    seed(seed: u64) -> u64 = 0;
    /// The limit on epochs.
    max_epochs(epochs: u64) -> u64 = 1000;
    /// The limit on optimizer steps.
    max_steps(steps: u64) -> u64 = u64::MAX;
    /// The limit on the time of one launch. A resumed fit has all of it again.
    max_time(time: Duration) -> Option<Duration> = None;
    /// The number of batches in one optimizer step, each weighted by its examples.
    accumulate(batches: usize) -> usize = 1;
    /// The type in which the task's `step` computes. With `Fp16` the loss is scaled.
    precision(precision: Precision) -> Precision = Precision::Fp32;
    /// Whether a GPU replays the steps of a task that [allows it](crate::Task::is_replayable), as it
    /// does by default in one process with one optimizer other than L-BFGS.
    replay(replay: bool) -> bool = true;
    /// Ends each training epoch after this many batches.
    limit_train_batches(batches: usize) -> usize = usize::MAX;
    /// Ends each validation after this many batches.
    limit_val_batches(batches: usize) -> usize = usize::MAX;
    /// The number of steps between those whose values go to the sinks. The default is 50.
    log_every(steps: u64) -> u64 = 50;
    /// When to validate. The last weights are always validated.
    validate_every(interval: Every) -> Every = Every::Epochs(1);
    /// When to stop early.
    stop(stop: Stop) -> Stop = Stop::Never;
    /// The value to follow. The default is `val/loss`, or `train/loss` without validation.
    watch(watch: Watch) -> Option<Watch> = None;
    /// Whether to end with the weights of the best watched value. The default is to do so
    /// under early stopping.
    restore_best(restore: bool) -> Option<bool> = None;
    /// Validates, tests and ends with a moving average of the weights, which has this decay
    /// after a [warm-up](gradkiln_optim::Ema::with_warmup).
    average_weights(decay: f64) -> Option<f64> = None;
    /// Whether logged steps include each parameter's mean absolute value, gradient and update,
    /// as `weight/NAME`, `grad/NAME` and `update/NAME`.
    monitor(monitor: bool) -> bool = false;
    /// Whether to time each part of a step and its operations, for a [`Record::Profile`](crate::Record::Profile)
    /// at the end. That slows a small step, and on a GPU waits after each part.
    profile(profile: bool) -> bool = false;
    /// Where and when to save the fit, and whether to go on from there.
    checkpoints(checkpoints: Checkpoints) -> Option<Checkpoints> = None;
    /// A flag for a signal handler to set. The fit then saves a checkpoint and stops.
    interrupt(flag: Arc<AtomicBool>) -> Arc<AtomicBool> = Arc::default();
    /// The processes that share each batch. All must make the same calls on their fit, and only
    /// rank 0 writes checkpoints and feeds its sinks. The default is this process alone.
    world(world: &World) -> World = World::alone();
}

impl Trainer {
    /// A silent trainer that runs 1,000 epochs, validates after each, and keeps no checkpoints.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a receiver of the fit's records.
    pub fn sink(mut self, sink: impl Sink + 'static) -> Self {
        self.sinks.push(Box::new(sink));
        self
    }

    /// The number of optimizer steps in an epoch over `train`.
    pub fn steps_per_epoch<B: Batch>(&self, train: &Loader<B>) -> u64 {
        self.settings.steps_per_epoch(train.batches())
    }

    /// The number of optimizer steps that the limits allow: the length for a schedule.
    /// A stream needs `max_steps` for that.
    pub fn total_steps<B: Batch>(&self, train: &Loader<B>) -> u64 {
        self.settings.total_steps(train.batches())
    }

    /// Refuses settings that are out of range or would do nothing, as starting a fit does.
    #[doc(hidden)]
    pub fn check(&self, has_validation: bool) -> Result<()> {
        self.settings.check(has_validation)
    }
}

impl Settings {
    pub(crate) fn batches_per_epoch(&self, batches: usize) -> usize {
        batches.min(self.limit_train_batches)
    }

    pub(crate) fn steps_per_epoch(&self, batches: usize) -> u64 {
        self.batches_per_epoch(batches).div_ceil(self.accumulate.max(1)) as u64
    }

    pub(crate) fn total_steps(&self, batches: usize) -> u64 {
        self.steps_per_epoch(batches).saturating_mul(self.max_epochs).min(self.max_steps)
    }

    /// All that decides when the processes of a fit wait for each other, in words.
    pub(crate) fn describe_plan(&self, batches: usize) -> String {
        format!(
            "{} steps, logged every {}, validated every {:?} on {} batches at most, stopped by {:?}, saved every {:?}",
            self.total_steps(batches),
            self.log_every,
            self.validate_every,
            self.limit_val_batches,
            self.stop,
            self.checkpoints.as_ref().map(|saved| (saved.policy.every, saved.policy.keep_best)),
        )
    }

    pub(crate) fn watch(&self, val_losses: &[String]) -> Watch {
        let default = || Watch::min(val_losses.first().map_or("train/loss", String::as_str));
        self.watch.clone().unwrap_or_else(default)
    }

    pub(crate) fn restores_best(&self) -> bool {
        self.restore_best.unwrap_or(self.stop != Stop::Never)
    }

    pub(crate) fn check(&self, has_validation: bool) -> Result<()> {
        let (Every::Epochs(interval) | Every::Steps(interval)) = self.validate_every;
        for (name, count) in [
            ("accumulate", self.accumulate as u64),
            ("limit_train_batches", self.limit_train_batches as u64),
            ("limit_val_batches", self.limit_val_batches as u64),
            ("log_every", self.log_every),
            ("validate_every", interval),
        ] {
            require(count >= 1, format!("`{name}` must be at least 1"))?;
        }
        let configures_validation =
            self.validate_every != Every::Epochs(1) || self.limit_val_batches != usize::MAX;
        require(
            has_validation || !configures_validation,
            "there is no validation data, so its interval and limit would do nothing",
        )?;
        let decay = self.average_weights.unwrap_or(0.0);
        require(
            (0.0..1.0).contains(&decay),
            "the decay of averaged weights must be at least 0 and below 1",
        )?;
        self.checkpoints.as_ref().map_or(Ok(()), Checkpoints::check)?;
        self.stop.check()
    }
}
