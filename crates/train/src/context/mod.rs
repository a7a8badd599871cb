//! What a task sees of its fit, and where it logs.

mod accumulators;
mod mean;

use std::cell::Cell;
use std::collections::BTreeMap;

use gradkiln_backend::Tensor;
use gradkiln_metrics::Metric;

pub(crate) use accumulators::Accumulators;
pub use mean::Number;

use crate::error::look_up;
use crate::validation::in_set;
use crate::{Result, picture};

/// The part of a fit that is running. Its name starts the names of its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Training, with values named `train/…`.
    Train,
    /// Validation, with values named `val/…`.
    Val,
    /// The final test, with values named `test/…`.
    Test,
    /// An [`evaluate`](crate::Trainer::evaluate) outside a fit, with values named `eval/…`.
    Eval,
}

impl Stage {
    /// What the names of its values start with, such as `val`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Val => "val",
            Self::Test => "test",
            Self::Eval => "eval",
        }
    }
}

/// How often a logged value is reported. Outside a training `step` it is once for the whole pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Per {
    /// For each logged optimizer step.
    Step,
    /// For each epoch, over all its examples.
    Epoch,
    /// Both, as `NAME_step` and `NAME_epoch`.
    Both,
}

/// A task's view of the fit. It holds the state of what is logged, for this stage alone.
pub struct Context {
    stage: Stage,
    pub(crate) epoch: u64,
    pub(crate) step: u64,
    pub(crate) optimizer: Option<String>,
    /// The name of the validation set, which may be empty.
    pub(crate) set: String,
    /// Whether this training step is a logged one.
    pub(crate) is_logged: bool,
    /// The images that have not gone to the sinks yet, by their full names.
    pub(crate) images: BTreeMap<String, Tensor>,
    /// The size of the batch, which weights logged numbers.
    pub(crate) examples: usize,
    /// Set while L-BFGS evaluates a batch again.
    pub(crate) is_muted: bool,
    /// Set during `epoch_start` and `epoch_end`, which belong to no step.
    pub(crate) is_in_hook: bool,
    /// Whether the task has read something that changes from step to step.
    pub(crate) was_read: Cell<bool>,
    pub(crate) step_values: Accumulators,
    pub(crate) epoch_values: Accumulators,
    /// The steps before this one, while `epoch_values` holds only a step that may be replayed.
    pub(crate) earlier: Option<Accumulators>,
    /// The fit's latest values.
    pub(crate) latest: BTreeMap<String, f64>,
}

gradkiln_backend::debug_fields!([] Context { stage, epoch, step, optimizer });

impl Context {
    pub(crate) fn new(stage: Stage) -> Self {
        let (step_values, epoch_values, latest) = Default::default();
        Self {
            stage,
            epoch: 0,
            step: 0,
            optimizer: None,
            set: String::new(),
            is_logged: false,
            images: BTreeMap::new(),
            examples: 1,
            is_muted: false,
            is_in_hook: false,
            was_read: Cell::new(false),
            step_values,
            epoch_values,
            earlier: None,
            latest,
        }
    }

    /// A context for `stage` at the same point of the fit, in which nothing is logged yet.
    pub(crate) fn fork(&self, stage: Stage) -> Self {
        let (optimizer, latest) = (self.optimizer.clone(), self.latest.clone());
        Self {
            epoch: self.epoch,
            step: self.step,
            optimizer,
            latest,
            is_logged: self.is_logged,
            ..Self::new(stage)
        }
    }

    /// The stage that is running.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// Whether the stage is training, for dropout and batch normalisation.
    pub fn is_training(&self) -> bool {
        self.stage == Stage::Train
    }

    /// The epoch, from 1.
    pub fn epoch(&self) -> u64 {
        self.was_read.set(true);
        self.epoch
    }

    /// The number of optimizer steps before this one.
    pub fn step(&self) -> u64 {
        self.was_read.set(true);
        self.step
    }

    /// In a training step with named optimizers, the one whose loss is wanted.
    pub fn optimizer(&self) -> Option<&str> {
        self.optimizer.as_deref()
    }

    /// In a validation on several sets, the name of this one.
    pub fn validation_set(&self) -> Option<&str> {
        Some(&*self.set).filter(|name| !name.is_empty())
    }

    /// Logs an image of floats from 0 to 1, as `[H, W]` or `[C, H, W]`, or a grid of them as `[N, C, H, W]`.
    ///
    /// A pass keeps its first image of each name, and training those of its logged steps.
    pub fn log_image(&mut self, name: &str, images: &Tensor) -> Result<()> {
        self.was_read.set(true);
        let (images, name) = (
            picture::as_batch(name, images)?,
            in_set(&format!("{}/{name}", self.stage.name()), &self.set),
        );
        let is_wanted = self.is_logged || self.is_in_hook || !self.is_training();
        if is_wanted && !self.is_muted && !self.images.contains_key(&name) {
            self.images.insert(name, images.f_zeros_like()?.f_add_(&images)?);
        }
        Ok(())
    }

    /// Adds a batch to a metric or a collection, whose value is reported and reset each epoch.
    pub fn log<M: Metric>(&mut self, name: &str, metric: &M, input: M::Input<'_>) -> Result<()> {
        self.per(Per::Epoch).log(name, metric, input)
    }

    /// Logs an `f64` or a one-element tensor. The epoch's value is its mean, weighted by batch size.
    pub fn log_value(&mut self, name: &str, value: impl Number) -> Result<()> {
        self.per(Per::Epoch).log_value(name, value)
    }

    /// Logs each entry of a map, or of any list of names and numbers.
    pub fn log_values(
        &mut self,
        values: impl IntoIterator<Item = (impl AsRef<str>, impl Number)>,
    ) -> Result<()> {
        self.per(Per::Epoch).log_values(values)
    }

    /// Logs per step or both ways, as in `cx.per(Per::Step).log_value("kl", &kl)`.
    pub fn per(&mut self, per: Per) -> Logger<'_> {
        Logger { cx: self, per }
    }

    /// A value by its full name, such as `val/loss`: this pass's so far, or else the fit's latest.
    /// It waits for the device, so it suits [`Task::epoch_end`](crate::Task::epoch_end). There it
    /// covers the examples of all processes, and before that only this one's.
    pub fn value(&self, name: &str) -> Result<f64> {
        self.was_read.set(true);
        let mut values = self.latest.clone();
        values.extend(match &self.earlier {
            Some(earlier) => earlier.followed_by(&self.epoch_values)?.values(self.stage)?,
            None => self.pass_values()?,
        });
        look_up(&values, name)
    }

    /// What this pass has logged, by full names.
    pub(crate) fn pass_values(&self) -> Result<BTreeMap<String, f64>> {
        let values = self.epoch_values.values(self.stage)?.into_iter();
        Ok(values.map(|(name, value)| (in_set(&name, &self.set), value)).collect())
    }

    /// The loss has one name for steps and epochs.
    pub(crate) fn log_loss(&mut self, loss: &Tensor) -> Result<()> {
        let named = self.optimizer.as_ref().map(|optimizer| format!("loss/{optimizer}"));
        let name = named.as_deref().unwrap_or("loss");
        self.per(Per::Epoch).add_number(name, &loss)?;
        if self.is_training() { self.per(Per::Step).add_number(name, &loss) } else { Ok(()) }
    }

    /// Describes this point of the fit, should the task's `method` fail there.
    pub(crate) fn location<'a>(&self, method: &'a str) -> impl FnOnce() -> String + use<'a> {
        let (stage, epoch, step) = (self.stage.name(), self.epoch, self.step);
        move || format!("the task's `{method}` failed ({stage}, epoch {epoch}, after {step} steps)")
    }
}

/// Logs with a chosen [`Per`]. Its methods are those of the [`Context`].
#[derive(Debug)]
pub struct Logger<'a> {
    cx: &'a mut Context,
    per: Per,
}

impl Logger<'_> {
    /// As [`Context::log`].
    pub fn log<M: Metric>(&mut self, name: &str, metric: &M, input: M::Input<'_>) -> Result<()> {
        accumulators::check_name(name)?;
        match self.targets() {
            [None, None] => Ok(()),
            [Some((target, suffix)), None] | [None, Some((target, suffix))] => {
                Ok(target.running(name, suffix, metric)?.update(input)?)
            }
            [Some((step_values, step_suffix)), Some((epoch_values, epoch_suffix))] => {
                let mut batch = gradkiln_metrics::Running::new(metric.clone());
                batch.update(input)?;
                step_values.running(name, step_suffix, metric)?.merge(&batch)?;
                Ok(epoch_values.running(name, epoch_suffix, metric)?.merge(&batch)?)
            }
        }
    }

    /// As [`Context::log_value`].
    pub fn log_value(&mut self, name: &str, value: impl Number) -> Result<()> {
        accumulators::check_name(name)?;
        self.add_number(name, &value)
    }

    /// As [`Context::log_values`].
    pub fn log_values(
        &mut self,
        values: impl IntoIterator<Item = (impl AsRef<str>, impl Number)>,
    ) -> Result<()> {
        values.into_iter().try_for_each(|(name, value)| self.log_value(name.as_ref(), value))
    }

    fn add_number(&mut self, name: &str, value: &impl Number) -> Result<()> {
        let examples = self.cx.examples;
        for (target, suffix) in self.targets().into_iter().flatten() {
            target.mean(name, suffix)?.add(name, value, examples)?;
        }
        Ok(())
    }

    /// The step's and the epoch's accumulators, where wanted, each with the suffix of its names.
    fn targets(&mut self) -> [Option<(&mut Accumulators, &'static str)>; 2] {
        let has_steps = self.cx.is_training() && !self.cx.is_in_hook;
        let (step, epoch) = match self.per {
            _ if self.cx.is_muted => (None, None),
            Per::Step if has_steps => (Some(""), None),
            Per::Step | Per::Epoch => (None, Some("")),
            Per::Both => (has_steps.then_some("_step"), Some("_epoch")),
        };
        [
            step.map(|suffix| (&mut self.cx.step_values, suffix)),
            epoch.map(|suffix| (&mut self.cx.epoch_values, suffix)),
        ]
    }
}
