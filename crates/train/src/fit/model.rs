//! The task as a fit runs it: under autocast, with seeded hooks, validation and averaged weights.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use gradkiln_backend::{Autocast, GradMode, Params, Random, State, Tensor, Tf32};
use gradkiln_data::{Batch, Loader};
use gradkiln_optim::Ema;

use super::batches::to_device;
use super::progress::Progress;
use crate::record::{from_stored, to_stored};
use crate::task::guarded;
use crate::trainer::Settings;
use crate::{Context, Error, Result, Stage, StopReason, Task, TaskResult};

pub(super) struct Model<'a, T: Task> {
    pub(super) settings: &'a Settings,
    pub(super) task: &'a mut T,
    pub(super) val: Option<&'a Loader<T::Batch>>,
    pub(super) average: Option<Ema>,
}

impl<T: Task> Model<'_, T> {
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

    /// A pass without gradients over this process's `batches`. Returns the values of all processes.
    pub(super) fn evaluate(
        &mut self,
        batches: impl Iterator<Item = gradkiln_data::Result<T::Batch>>,
        mut cx: Context,
    ) -> Result<BTreeMap<String, f64>> {
        let (_no_grad, _tf32) = (GradMode::set(false), self.set_tf32()?);
        self.epoch_start(&mut cx)?;
        for batch in batches {
            drop(self.forward(&to_device(batch?, self.params().device())?, &mut cx)?);
        }
        self.epoch_end(&mut cx)
    }

    /// Validates the averaged weights, or else the present ones. An interruption abandons the pass.
    pub(super) fn validate(&mut self, cx: &mut Context, progress: &mut Progress) -> Result<()> {
        let Some(loader) = self.val else { return Ok(()) };
        let Settings { interrupt, world, limit_val_batches, .. } = self.settings;
        let mut is_interrupted = false;
        let batches = loader.epoch(0).within(0..*limit_val_batches).shared_by(world);
        let batches = batches.take_while(|_| {
            is_interrupted = interrupt.load(Ordering::Relaxed);
            !is_interrupted
        });
        let values = self.with_average(|model| model.evaluate(batches, cx.fork(Stage::Val)))?;
        if world.sum([f64::from(is_interrupted)])? == [0.0] {
            progress.record_validation(&values);
            cx.latest.extend(values);
        } else {
            progress.stop_reason = Some(StopReason::Interrupted);
        }
        Ok(())
    }

    /// Returns the new validation values, if the task changed its model.
    pub(super) fn calibrate(&mut self, cx: &mut Context) -> Result<Option<BTreeMap<String, f64>>> {
        let (Some(loader), _no_grad) = (self.val, GradMode::set(false)) else { return Ok(None) };
        let cx = cx.fork(Stage::Val);
        if !guarded(cx.location("calibrate"), || self.task.calibrate(loader))? {
            return Ok(None);
        }
        let Settings { world, limit_val_batches, .. } = self.settings;
        self.evaluate(loader.epoch(0).within(0..*limit_val_batches).shared_by(world), cx).map(Some)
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
            message.put("values", &to_stored(&cx.epoch_values.values(cx.stage())?))?;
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

    /// Runs `body` with the averaged weights in the model, if there are any.
    pub(super) fn with_average<R>(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let Some(average) = &self.average else { return body(self) };
        let trained = self.params().state()?;
        average.copy_to_model()?;
        let outcome = body(self);
        self.params().load_state(&trained)?;
        outcome
    }
}
