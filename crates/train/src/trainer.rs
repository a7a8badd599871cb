//! The settings of a fit.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use gradkiln_backend::Precision;
use gradkiln_backend::collectives::World;
use gradkiln_data::{Batch, Loader};

use crate::error::require;
use crate::sinks::Sink;
use crate::{Checkpoints, Fit, Optimizers, Result, Stop, Task, Watch};

/// An interval in a fit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Every {
    /// After this many epochs.
    Epochs(u64),
    /// After this many optimizer steps, wherever epochs end.
    Steps(u64),
}

/// The settings and sinks of any number of fits. A fit changes none of the settings.
#[must_use]
pub struct Trainer {
    pub(crate) settings: Settings,
    pub(crate) sinks: Vec<Box<dyn Sink>>,
}

gradkiln_backend::debug_fields!([] Trainer { settings });

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) seed: u64,
    pub(crate) max_epochs: u64,
    pub(crate) max_steps: u64,
    pub(crate) max_time: Option<Duration>,
    pub(crate) accumulate: usize,
    pub(crate) precision: Precision,
    pub(crate) replay: bool,
    pub(crate) limit_train_batches: usize,
    pub(crate) limit_val_batches: usize,
    pub(crate) log_every: u64,
    pub(crate) validate_every: Every,
    pub(crate) stop: Stop,
    pub(crate) watch: Option<Watch>,
    pub(crate) restore_best: Option<bool>,
    pub(crate) average_weights: Option<f64>,
    pub(crate) monitor: bool,
    pub(crate) checkpoints: Option<Checkpoints>,
    pub(crate) interrupt: Arc<AtomicBool>,
    pub(crate) world: World,
}

impl Default for Trainer {
    fn default() -> Self {
        Self::new()
    }
}

/// Declares chainable setters, each as `name(argument: Type) => the setting's value`.
macro_rules! setters {
    ($( $(#[$doc:meta])* $name:ident($argument:ident: $kind:ty) => $value:expr; )*) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $argument: $kind) -> Self {
            self.settings.$name = $value;
            self
        }
    )*};
}

impl Trainer {
    /// A silent trainer that runs 1,000 epochs, validates after each, and keeps no checkpoints.
    pub fn new() -> Self {
        let settings = Settings {
            seed: 0,
            max_epochs: 1000,
            max_steps: u64::MAX,
            max_time: None,
            accumulate: 1,
            precision: Precision::Fp32,
            replay: true,
            limit_train_batches: usize::MAX,
            limit_val_batches: usize::MAX,
            log_every: 50,
            validate_every: Every::Epochs(1),
            stop: Stop::Never,
            watch: None,
            restore_best: None,
            average_weights: None,
            monitor: false,
            checkpoints: None,
            interrupt: Arc::default(),
            world: World::alone(),
        };
        Self { settings, sinks: Vec::new() }
    }

    setters! {
        /// The seed from which libtorch's generator is set before each step. The default is 0.
        seed(seed: u64) => seed;
        /// The limit on epochs.
        max_epochs(epochs: u64) => epochs;
        /// The limit on optimizer steps.
        max_steps(steps: u64) => steps;
        /// The limit on the time of one launch. A resumed fit has all of it again.
        max_time(time: Duration) => Some(time);
        /// The number of batches in one optimizer step, each weighted by its examples.
        accumulate(batches: usize) => batches;
        /// The type in which the task's `step` computes. With `Fp16` the loss is scaled.
        precision(precision: Precision) => precision;
        /// Whether a GPU replays the steps of a task that [allows it](Task::is_replayable), as it
        /// does by default in one process with one optimizer other than L-BFGS.
        replay(replay: bool) => replay;
        /// Ends each training epoch after this many batches.
        limit_train_batches(batches: usize) => batches;
        /// Ends each validation after this many batches.
        limit_val_batches(batches: usize) => batches;
        /// The number of steps between those whose values go to the sinks. The default is 50.
        log_every(steps: u64) => steps;
        /// When to validate. The last weights always are.
        validate_every(interval: Every) => interval;
        /// The rule for stopping early.
        stop(stop: Stop) => stop;
        /// The value to follow. The default is `val/loss`, or `train/loss` without validation.
        watch(watch: Watch) => Some(watch);
        /// Whether to end with the weights of the best watched value. The default is to do so
        /// under a stopping rule.
        restore_best(restore: bool) => Some(restore);
        /// Validates, tests and ends with a moving average of the weights, which has this decay
        /// after a [warm-up](gradkiln_optim::Ema::with_warmup).
        average_weights(decay: f64) => Some(decay);
        /// Whether logged steps include each parameter's mean absolute value, gradient and update,
        /// as `weight/NAME`, `grad/NAME` and `update/NAME`.
        monitor(monitor: bool) => monitor;
        /// Where and when to save the fit, and whether to go on from there.
        checkpoints(checkpoints: Checkpoints) => Some(checkpoints);
        /// A flag for a signal handler to set. The fit then saves a checkpoint and stops.
        interrupt(flag: Arc<AtomicBool>) => flag;
        /// The processes that share each batch. All must make the same calls on their fit, and only
        /// rank 0 writes checkpoints and feeds its sinks. The default is this process alone.
        world(world: &World) => world.clone();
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
    pub fn total_steps<B: Batch>(&self, train: &Loader<B>) -> u64 {
        self.settings.total_steps(train.batches())
    }

    /// Refuses settings that are out of range or would do nothing, as starting a fit does.
    #[doc(hidden)]
    pub fn check(&self, has_validation: bool) -> Result<()> {
        self.settings.check(has_validation)
    }

    /// Starts a fit, or resumes one from its checkpoints. Pass `None` for no validation.
    pub fn fit<'a, T: Task>(
        &'a mut self,
        task: &'a mut T,
        optimizers: impl Into<Optimizers<'a>>,
        train: &'a Loader<T::Batch>,
        val: impl Into<Option<&'a Loader<T::Batch>>>,
    ) -> Result<Fit<'a, T>> {
        let world = self.settings.world.clone();
        Fit::start(self, task, optimizers.into(), train, val.into())
            .inspect_err(|error| _ = world.abandon(error))
    }
}

impl Settings {
    pub(crate) fn steps_per_epoch(&self, batches: usize) -> u64 {
        batches.min(self.limit_train_batches).div_ceil(self.accumulate.max(1)) as u64
    }

    pub(crate) fn total_steps(&self, batches: usize) -> u64 {
        self.steps_per_epoch(batches).saturating_mul(self.max_epochs).min(self.max_steps)
    }

    /// All that decides when the processes of a fit wait for each other, in words.
    pub(crate) fn course(&self, batches: usize) -> String {
        format!(
            "{} steps, logged every {}, validated every {:?} on {} batches at most, stopped by {:?}, saved every {:?}",
            self.total_steps(batches),
            self.log_every,
            self.validate_every,
            self.limit_val_batches,
            self.stop,
            self.checkpoints.as_ref().map(|saved| (saved.every, saved.keep_best)),
        )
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
        let shapes_validation =
            self.validate_every != Every::Epochs(1) || self.limit_val_batches != usize::MAX;
        require(
            has_validation || !shapes_validation,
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
