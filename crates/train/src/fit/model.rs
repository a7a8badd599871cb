//! The task as a fit runs it: under autocast, with seeded hooks, validation and averaged weights.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use gradkiln_backend::{Autocast, GradMode, Params, Random, State, Tensor, Tf32};
use gradkiln_data::Batch;
use gradkiln_optim::Ema;

use super::batches::to_device;
use super::progress::Progress;
use crate::error::require;
use crate::record::{from_stored, to_stored};
use crate::task::guarded;
use crate::trainer::Settings;
use crate::{Context, Error, Optimizers, Result, Stage, StopReason, Task, TaskResult, Validation};

pub(super) struct Model<'a, T: Task> {
    pub(super) settings: &'a Settings,
    pub(super) task: &'a mut T,
    pub(super) val: Validation<'a, T::Batch>,
    pub(super) average: Option<Ema>,
}

impl<T: Task> Model<'_, T> {
    pub(super) fn has_validation(&self) -> bool {
        self.val.first().is_some()
    }

    pub(super) fn params(&self) -> &Params {
        self.task.params()
    }

    pub(super) fn set_tf32(&self) -> Result<Tf32> {
        Ok(Tf32::set(self.params().device(), self.settings.precision)?)
    }

    /// Runs the task on one batch, and logs its loss.
    pub(super) fn forward(&mut self, batch: &T::Batch, cx: &mut Context) -> Result<Tensor> {
        cx.examples = batch.weight();
        let autocast = Autocast::enter(self.params().device(), self.settings.precision)?;
        let loss = guarded(cx.location("step"), || self.task.step(batch, cx))?;
        drop(autocast);
        cx.log_loss(&loss)?;
        Ok(loss)
    }

    /// A pass without gradients over this process's `batches` of a `set`. Returns the values of all processes.
    pub(super) fn evaluate(
        &mut self,
        batches: impl Iterator<Item = gradkiln_data::Result<T::Batch>>,
        (stage, set): (Stage, &str),
        outer: &mut Context,
    ) -> Result<BTreeMap<String, f64>> {
        let (_no_grad, _tf32, mut cx) = (GradMode::set(false), self.set_tf32()?, outer.fork(stage));
        cx.set = set.into();
        self.epoch_start(&mut cx)?;
        for batch in batches {
            drop(self.forward(&to_device(batch?, self.params().device())?, &mut cx)?);
        }
        let values = self.epoch_end(&mut cx)?;
        outer.images.append(&mut cx.images);
        Ok(values)
    }

    /// On each validation set, for as long as `goes_on` says.
    fn evaluate_sets(
        &mut self,
        cx: &mut Context,
        mut goes_on: impl FnMut() -> bool,
    ) -> Result<BTreeMap<String, f64>> {
        let (Settings { world, limit_val_batches, .. }, mut values) =
            (self.settings, BTreeMap::new());
        for (set, loader) in self.val.0.clone() {
            let mut pass = loader.epoch(0).within(0..*limit_val_batches);
            require(pass.has_next()?, "the validation data has no batch")?;
            values.extend(self.evaluate(
                pass.shared_by(world).take_while(|_| goes_on()),
                (Stage::Val, &set),
                cx,
            )?);
        }
        Ok(values)
    }

    /// Validates the averaged weights, or else the present ones. An interruption abandons the pass.
    pub(super) fn validate(
        &mut self,
        optimizers: &Optimizers,
        cx: &mut Context,
        progress: &mut Progress,
    ) -> Result<()> {
        if !self.has_validation() {
            return Ok(());
        }
        let Settings { interrupt, world, .. } = self.settings;
        let mut is_interrupted = false;
        let goes_on = || {
            is_interrupted |= interrupt.load(Ordering::Relaxed);
            !is_interrupted
        };
        let values = self.with_average(optimizers, |model| model.evaluate_sets(cx, goes_on))?;
        if world.sum([f64::from(is_interrupted)])? == [0.0] {
            progress.record_validation(&values);
            cx.latest.extend(values);
        } else {
            cx.images.clear();
            progress.stop_reason = Some(StopReason::Interrupted);
        }
        Ok(())
    }

    /// Returns the new validation values, if the task changed its model.
    pub(super) fn calibrate(&mut self, cx: &mut Context) -> Result<Option<BTreeMap<String, f64>>> {
        let (Some(loader), _no_grad) = (self.val.first(), GradMode::set(false)) else {
            return Ok(None);
        };
        let has_changed =
            guarded(cx.fork(Stage::Val).location("calibrate"), || self.task.calibrate(loader))?;
        has_changed.then(|| self.evaluate_sets(cx, || true)).transpose()
    }

    /// Every process runs both hooks, and what rank 0 logs in them counts.
    pub(super) fn epoch_start(&mut self, cx: &mut Context) -> Result<()> {
        cx.epoch_values.clear();
        self.run_hook("epoch_start", T::epoch_start, cx)?;
        if !self.settings.world.is_main() {
            cx.epoch_values.clear();
        }
        Ok(())
    }

    /// Runs the hook on what all processes have logged, and returns the values of the pass.
    pub(super) fn epoch_end(&mut self, cx: &mut Context) -> Result<BTreeMap<String, f64>> {
        let world = &self.settings.world;
        if world.size() > 1 {
            cx.epoch_values = cx.epoch_values.all_reduce(world)?;
        }
        self.run_hook("epoch_end", T::epoch_end, cx)?;
        let message = world.broadcast(|| {
            let mut message = State::new();
            message.put("values", &to_stored(&cx.pass_values()?))?;
            Ok::<_, Error>(message)
        })?;
        cx.epoch_values.clear();
        Ok(from_stored(&message.get("values")?))
    }

    /// Runs a hook with its own random numbers, which are the same in every process.
    fn run_hook(
        &mut self,
        name: &str,
        hook: fn(&mut T, &mut Context) -> TaskResult<()>,
        cx: &mut Context,
    ) -> Result<()> {
        // The stage's number is part of the seed, so a new stage has to come last in its enum.
        Random::new(self.settings.seed, name, cx.stage() as u64, cx.step).seed_libtorch();
        (cx.examples, cx.is_in_hook) = (1, true);
        let outcome = guarded(cx.location(name), || hook(self.task, cx));
        cx.is_in_hook = false;
        outcome
    }

    pub(super) fn update_average(&mut self) -> Result<()> {
        Ok(self.average.as_mut().map_or(Ok(()), Ema::update)?)
    }

    /// Puts the moving average in the model, or else the weights that an optimizer averages itself.
    pub(super) fn load_average(&self, optimizers: &Optimizers) -> Result<()> {
        if let Some(average) = &self.average {
            return Ok(average.copy_to_model()?);
        }
        let _no_grad = GradMode::set(false);
        for (param, average) in optimizers.averaged_weights()? {
            param.tensor().shallow_clone().f_copy_(&average)?;
        }
        Ok(())
    }

    /// Runs `body` with the averaged weights in the model, if there are any.
    pub(super) fn with_average<R>(
        &mut self,
        optimizers: &Optimizers,
        body: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        if self.average.is_none() && optimizers.averaged_weights()?.is_empty() {
            return body(self);
        }
        let trained = self.params().state()?;
        self.load_average(optimizers)?;
        let outcome = body(self);
        self.params().load_state(&trained)?;
        outcome
    }
}
