//! Passes without updates: validation, the final test, and evaluation outside a fit.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use gradkiln_backend::GradMode;
use gradkiln_backend::Tf32;
use gradkiln_data::Loader;

use super::calls::{close_pass, forward, on_device, open_pass};
use super::{Fit, Scored, unwrapped, wrapped};
use crate::trainer::Settings;
use crate::{Context, Result, Stage, StopReason, Task, Trainer};

impl Trainer {
    /// The loss and logged values of `task` over all of `loader`, named `eval/…`.
    ///
    /// It has this trainer's seed, precision and processes. Nothing goes to the sinks.
    pub fn evaluate<T: Task>(
        &self,
        task: &mut T,
        loader: &Loader<T::Batch>,
    ) -> Result<BTreeMap<String, f64>> {
        let (batches, world) = (loader.epoch(0), &self.settings.world);
        run_pass(task, batches.shared_by(world), Context::new(Stage::Eval), &self.settings)
            .inspect_err(|error| _ = world.abandon(error))
    }
}

fn run_pass<T: Task>(
    task: &mut T,
    batches: impl Iterator<Item = gradkiln_data::Result<T::Batch>>,
    mut cx: Context,
    &Settings { seed, precision, ref world, .. }: &Settings,
) -> Result<BTreeMap<String, f64>> {
    let _no_grad = GradMode::set(false);
    let _tf32 = Tf32::set(task.params().device(), precision)?;
    open_pass(task, &mut cx, seed, world)?;
    for batch in batches {
        let batch = on_device(batch?, task.params().device())?;
        drop(forward(task, &batch, &mut cx, precision)?);
    }
    close_pass(task, &mut cx, seed, world)
}

impl<T: Task> Fit<'_, T> {
    /// Validates the present or averaged weights. An interruption abandons the pass.
    pub(super) fn validate(&mut self) -> Result<()> {
        let Some(val) = self.val else { return Ok(()) };
        let (interrupt, mut is_whole) = (&self.settings.interrupt, true);
        let batches = val.epoch(0).within(0..self.settings.limit_val_batches);
        let batches = batches.shared_by(&self.settings.world).take_while(|_| {
            is_whole = !interrupt.load(Ordering::Relaxed);
            is_whole
        });
        let values = self.with_reported_weights(|fit| fit.run_stage(Stage::Val, batches))?;
        if self.settings.world.sum([f64::from(!is_whole)])? != [0.0] {
            self.stop_reason = Some(StopReason::Interrupted);
            return Ok(());
        }
        self.progress.validation = Some(Scored {
            epoch: self.cx.epoch,
            step: self.progress.steps,
            values: wrapped(&values),
        });
        self.cx.latest.extend(values);
        self.is_saved = false;
        Ok(())
    }

    /// The latest validation's values, if no step has come since.
    pub(super) fn fresh_validation(&self) -> Option<BTreeMap<String, f64>> {
        let latest = self.progress.validation.as_ref()?;
        (latest.step == self.progress.steps).then(|| unwrapped(&latest.values))
    }

    pub(super) fn run_stage(
        &mut self,
        stage: Stage,
        batches: impl Iterator<Item = gradkiln_data::Result<T::Batch>>,
    ) -> Result<BTreeMap<String, f64>> {
        let mut cx = Context::new(stage);
        (cx.epoch, cx.step, cx.latest) = (self.cx.epoch, self.cx.step, self.cx.latest.clone());
        run_pass(self.task, batches, cx, self.settings)
    }

    /// Runs `body` with the averaged weights in the model, if there are any.
    pub(super) fn with_reported_weights<R>(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let Some(ema) = &self.ema else { return body(self) };
        let trained = self.task.params().state()?;
        ema.copy_to_model()?;
        let outcome = body(self);
        self.task.params().load_state(&trained)?;
        outcome
    }
}
