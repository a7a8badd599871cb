//! A fit in progress, and what its caller can do with it.
//!
//! `training_loop` is the loop, and `start` assembles a fit. Every other module here is one of its
//! parts, and knows nothing of `Fit`.

mod adjustments;
mod batches;
mod checkpointer;
mod closure;
mod logger;
mod model;
mod process_group;
mod progress;
mod replay;
mod start;
mod training_loop;
mod watcher;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use gradkiln_backend::internal::{Neighbours, device_name, non_finite_parameters};
use gradkiln_data::Loader;
use gradkiln_optim::Optimizer;

use batches::Batches;
use checkpointer::Checkpointer;
use logger::FitLogger;
use model::Model;
use process_group::{ProcessGroup, Signals};
use progress::Progress;
use replay::Replay;
use watcher::Watcher;

use crate::profile::Profiler;
use crate::trainer::Settings;
use crate::{
    Examples, Optimizers, Plan, Record, Result, Stage, Stop, StopReason, Summary, Task, Values,
    ValuesKind,
};

/// A fit in progress. Advance it by epoch, validation or step, and then [`finish`](Self::finish) it.
#[must_use = "a fit does nothing until it is advanced or finished"]
pub struct Fit<'a, T: Task> {
    settings: &'a Settings,
    progress: Progress,
    data: Batches<'a, T::Batch>,
    model: Model<'a, T>,
    replay: Replay,
    optimizers: Optimizers<'a>,
    group: ProcessGroup<'a>,
    watcher: Watcher<'a>,
    logger: FitLogger<'a>,
    checkpointer: Checkpointer<'a>,
    neighbours: Neighbours,
    profiler: Profiler,
}

gradkiln_backend::debug_fields!([T: Task] Fit<'_, T> { settings, progress });

/// What one iteration of the loop did.
#[derive(Default)]
struct Iteration {
    has_stepped: bool,
    /// The values that early stopping saw.
    watched: Option<Values>,
    epoch: Option<Values>,
}

impl<T: Task> Fit<'_, T> {
    /// Trains to the end of the next epoch, and returns its values. `None` means the fit is over.
    pub fn next_epoch(&mut self) -> Result<Option<Values>> {
        self.abort_on_error(|fit| {
            fit.group.synchronize(fit.signals())?;
            fit.advance_until(|iteration| iteration.epoch)
        })
    }

    /// Trains through the next validation, or without validation data through the next epoch.
    /// These are the values that early stopping sees, and that a search should report.
    pub fn next_validation(&mut self) -> Result<Option<Values>> {
        self.abort_on_error(|fit| {
            fit.group.synchronize(fit.signals())?;
            fit.advance_until(|iteration| iteration.watched)
        })
    }

    /// Takes one optimizer step with whatever is due after it, and returns the step's values.
    /// It waits for a GPU to compute them.
    pub fn next_step(&mut self) -> Result<Option<Values>> {
        self.abort_on_error(|fit| {
            let stepped = fit.advance_until(|iteration| iteration.has_stepped.then_some(()))?;
            stepped.map(|()| fit.logger.step_values(&mut fit.progress)).transpose()
        })
    }

    /// Ends the fit before its next step, with [`StopReason::Requested`].
    ///
    /// Of several processes, any one may call it. [`next_step`](Self::next_step) then takes one
    /// more step, whose all-reduce carries the request.
    pub fn stop(&mut self) {
        self.progress.is_stop_requested = true;
    }

    /// The latest value of each name that a logged step, a validation or an epoch has reported.
    pub fn latest(&self) -> &BTreeMap<String, f64> {
        &self.logger.cx.latest
    }

    /// The task.
    pub fn task(&mut self) -> &mut T {
        self.model.task
    }

    /// The optimizer, or the first of several.
    pub fn optimizer(&mut self) -> &mut Optimizer {
        self.optimizers.first()
    }

    /// The optimizer of this name.
    pub fn named_optimizer(&mut self, name: &str) -> Option<&mut Optimizer> {
        self.optimizers.iter_mut().find(|named| named.name == name).map(|named| &mut *named.inner)
    }

    /// Trains to the end, and leaves the task with its final weights: the best, the averaged or
    /// the last. Look at the summary's `stop_reason`, as a diverged fit also ends here.
    pub fn finish(mut self) -> Result<Summary> {
        self.abort_on_error(|fit| fit.run_to_end(None))
    }

    /// As [`finish`](Self::finish), and then tests those weights.
    pub fn finish_with_test(mut self, test: &Loader<T::Batch>) -> Result<Summary> {
        self.abort_on_error(|fit| fit.run_to_end(Some(test)))
    }

    fn run_to_end(&mut self, test: Option<&Loader<T::Batch>>) -> Result<Summary> {
        while self.next_epoch()?.is_some() {}
        let plan = self.plan();
        let Self { settings, model, optimizers, progress, watcher, logger, .. } = self;
        if !model.params().all_finite()? {
            progress.stop_reason = Some(StopReason::NonFinite);
            progress.divergence =
                progress.divergence.take().or_else(|| non_finite_parameters(model.params()));
        }

        // After a stop between two validations, the last weights may still be the best.
        if !progress.is_aborted() && !progress.is_validated() {
            model.validate(optimizers, logger.context(progress), progress)?;
            if progress.is_validated() && progress.steps > 0 {
                let latest = progress.values(ValuesKind::Step, logger.cx.latest.clone());
                watcher.observe(&latest, model, optimizers, progress)?;
            }
        }
        let mut metrics = watcher.load_final_weights(model, optimizers, progress)?;
        if !progress.is_aborted() {
            metrics.extend(model.calibrate(logger.context(progress))?.unwrap_or_default());
        }
        if let Some(test) = test.filter(|_| !progress.is_aborted()) {
            let batches = test.epoch(0).shared_by(&settings.world);
            metrics.extend(model.evaluate(batches, (Stage::Test, ""), logger.context(progress))?);
        }
        logger.emit_images(progress)?;
        if let Some(profile) = self.profiler.profile() {
            logger.emit(Record::Profile(&profile))?;
        }

        let summary = Summary {
            stop_reason: progress.stop_reason.unwrap_or(StopReason::Requested),
            divergence: progress.divergence.clone(),
            epochs: progress.epoch,
            steps: progress.steps,
            parameters: plan.parameters,
            device: plan.device,
            seconds: progress.seconds(),
            best_epoch: watcher.history.best.as_ref().map(|best| best.epoch),
            restored_best: watcher.best_weights.is_some(),
            examples: Examples { test: test.map_or(0, Loader::examples), ..plan.examples },
            metrics,
        };
        logger.emit(Record::End(&summary))?;
        Ok(summary)
    }

    /// Runs `body`. If that fails, it tells the other processes, so that none waits for this one.
    fn abort_on_error<R>(&mut self, body: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        let (batch_size, accumulate) = (self.data.loader.batch_size(), self.settings.accumulate);
        let outcome = body(self).map_err(|error| error.or_out_of_memory(batch_size, accumulate));
        outcome.inspect_err(|error| _ = self.settings.world.abandon(error))
    }

    fn advance_until<R>(&mut self, pick: impl Fn(Iteration) -> Option<R>) -> Result<Option<R>> {
        while self.progress.is_running() {
            let iteration = self.advance()?;
            match self.progress.is_running() {
                true => self.checkpointer.check()?,
                false => self.checkpointer.wait()?,
            }
            if let Some(picked) = pick(iteration) {
                return Ok(Some(picked));
            }
        }
        Ok(None)
    }

    fn reason_to_stop(&self) -> Option<StopReason> {
        let signals = self.group.agreed(self.signals());
        let limits = [
            (self.progress.epochs >= self.settings.max_epochs, StopReason::MaxEpochs),
            (self.progress.steps >= self.settings.max_steps, StopReason::MaxSteps),
            (signals.contains(Signals::STOP_REQUESTED), StopReason::Requested),
            (signals.contains(Signals::INTERRUPTED), StopReason::Interrupted),
            (signals.contains(Signals::OUT_OF_TIME), StopReason::MaxTime),
        ];
        let limit = limits.into_iter().find(|(is_reached, _)| *is_reached);
        self.watcher.reason_to_stop().or(limit.map(|(_, reason)| reason))
    }

    /// This process's signals, as they are now.
    fn signals(&self) -> Signals {
        let is_past = |limit| self.progress.launched_at.elapsed() >= limit;
        let mut signals = Signals::empty();
        signals.set(Signals::STOP_REQUESTED, self.progress.is_stop_requested);
        signals.set(Signals::INTERRUPTED, self.settings.interrupt.load(Ordering::Relaxed));
        signals.set(Signals::OUT_OF_TIME, self.settings.max_time.is_some_and(is_past));
        signals.set(Signals::CHECKPOINT_OVERDUE, self.checkpointer.is_overdue());
        signals
    }

    fn save_checkpoint(&mut self) -> Result<()> {
        let Self { model, optimizers, progress, watcher, logger, checkpointer, .. } = self;
        logger.flush(progress)?;
        self.profiler
            .time("checkpoint", || checkpointer.save(model, optimizers, progress, watcher, logger))
    }

    /// An epoch's checkpoint is written before the caller sees that epoch, which a resumed fit does
    /// not show again. So it is written once more, with what the caller then changed.
    fn save_adjustments(&mut self) -> Result<()> {
        let adjustments = &self.checkpointer.adjustments;
        if self.progress.is_saved && !adjustments.are_saved(self.model.params(), &self.optimizers) {
            self.progress.is_saved = false;
            self.save_checkpoint()?;
        }
        Ok(())
    }

    fn plan(&self) -> Plan {
        let (params, train) = (self.model.params(), self.data.loader);
        let val = self.model.val.0.iter().map(|(_, set)| set.examples()).sum();
        Plan {
            parameters: params.element_count(),
            device: device_name(params.device()),
            examples: Examples { train: train.examples(), val, test: 0 },
            steps_per_epoch: self.settings.steps_per_epoch(train.batches()),
            is_stream: train.is_stream(),
            last_step: self.progress.last_step,
            may_stop_early: self.settings.stop != Stop::Never || self.settings.max_time.is_some(),
            resumed_at: self.progress.steps,
        }
    }
}
