//! The training loop. `next_step`, `next_epoch` and `finish` call `advance` until they have enough.
//!
//! What is due follows from `Progress` alone, so a checkpoint from any point resumes correctly,
//! even from between a step and its validation. All processes of a fit take the same branches.

use std::time::Instant;

use super::closure::Closure;
use super::{Fit, Iteration};
use crate::{Record, Result, StopReason, Task, ValuesKind};

impl<T: Task> Fit<'_, T> {
    /// One iteration: stop or train, then validate, end the epoch and checkpoint where each is due.
    pub(super) fn advance(&mut self) -> Result<Iteration> {
        self.save_adjustments()?;

        // A resumed fit may still have to validate its last step, or to end that step's epoch.
        let mut has_stepped = false;
        if !self.progress.is_epoch_done() && !self.progress.is_validation_due() {
            if let Some(reason) = self.reason_to_stop() {
                return self.stop_for(reason);
            }
            self.train_step()?;
            has_stepped = self.progress.is_running();
        }

        let validates = self.progress.is_validation_due();
        let iteration = self.after_step(validates, self.progress.is_epoch_done())?;

        let (ended_epoch, signals) = (iteration.epoch.is_some(), self.group.agreed(self.signals()));
        if self.checkpointer.is_due(&self.progress, &self.watcher, ended_epoch, signals) {
            self.save_checkpoint()?;
        }
        Ok(Iteration { has_stepped, ..iteration })
    }

    /// One optimizer step, on as many batches as the fit accumulates.
    fn train_step(&mut self) -> Result<()> {
        self.checkpointer.adjustments.check_schedules_are_set(&self.optimizers)?;
        self.neighbours.make_room();
        let started = Instant::now();
        self.progress.begin_step(self.optimizers.first().lr());
        if self.progress.batches == 0 {
            self.model.epoch_start(self.logger.context(&self.progress))?;
        }
        let (profiler, device) = (&self.profiler, self.model.params().device());
        let mut data = profiler.time("data", || self.data.next_step(&self.progress, device))?;
        let _tf32 = self.model.set_tf32()?;
        self.logger.begin_step(self.model.params(), &self.progress)?;
        self.group.send_with_gradients(self.signals());

        for optimizer in self.optimizers.iter_mut() {
            self.group.begin_all_reduce(optimizer, self.model.params(), &data.parts)?;
            let cx = self.logger.context(&self.progress);
            let mut closure =
                Closure::new(&mut self.model, &mut self.replay, optimizer, cx, profiler)?;
            let gradients = |scaler: Option<&_>| {
                let loss = closure.forward_backward(&mut data.parts, scaler, self.group.reducer());
                if self.settings.world.size() == 1 {
                    return loss;
                }
                let loss = profiler.time("all-reduce", || self.group.all_reduce(loss))?;
                closure.all_reduce_curvature(&data.parts)?;
                Ok(loss)
            };
            // Zeroes the gradients, computes new ones, clips, updates, and advances the schedule.
            if !profiler.time("update", || optimizer.step(gradients))? {
                self.progress.divergence = closure.explain_divergence(&data.parts)?;
                closure.finish()?;
                return self.logger.log_divergence(&mut self.progress);
            }
            closure.finish()?;
        }
        profiler.time("update", || self.model.update_average())?;

        self.progress.end_step(data.batches, data.stream);
        profiler
            .time("logging", || self.logger.log_step(self.model.params(), &mut self.progress))?;
        profiler.count_step();
        self.progress.train_seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Validates, ends the epoch, follows the watched value and logs, as far as each is wanted.
    fn after_step(&mut self, validates: bool, ends_epoch: bool) -> Result<Iteration> {
        let Self { model, optimizers, progress, watcher, logger, profiler, .. } = self;
        if !(validates || ends_epoch) {
            return Ok(Iteration::default());
        }
        logger.flush(progress)?;
        if validates && progress.is_running() {
            profiler.time("validation", || {
                model.validate(optimizers, logger.context(progress), progress)
            })?;
        }
        if progress.is_aborted() {
            return Ok(Iteration::default());
        }

        let mut values = match ends_epoch {
            true => progress.end_epoch(model.epoch_end(logger.context(progress))?),
            false => progress.values(ValuesKind::Step, Default::default()),
        };
        values.values.extend(progress.current_validation());
        progress.stop_unless_finite(&values);

        let mut watched = None;
        if progress.is_running() && (validates || !model.has_validation()) {
            watcher.observe(&values, model, optimizers, progress)?;
            watched = Some(values.clone());
        }
        values.patience = watcher.patience();
        logger.emit(Record::Values(&values))?;
        logger.emit_images(progress)?;
        Ok(Iteration { has_stepped: false, watched, epoch: ends_epoch.then_some(values) })
    }

    /// Saves before it closes an unfinished epoch, so that a longer fit can continue that epoch.
    fn stop_for(&mut self, reason: StopReason) -> Result<Iteration> {
        self.save_checkpoint()?;
        let ends_epoch = self.progress.batches > 0 && reason != StopReason::Interrupted;
        let validates = ends_epoch && self.model.has_validation() && !self.progress.is_validated();
        let iteration = self.after_step(validates, ends_epoch)?;
        self.progress.stop_reason.get_or_insert(reason);
        Ok(iteration)
    }
}
