//! The loop.
//!
//! What is due follows from `Progress` alone, so a checkpoint from any point resumes correctly,
//! even from between a step and its validation. With several processes it follows from `Progress`
//! and their votes, so all take the same turns.

use super::calls::close_pass;
use super::team::Vote;
use super::{Fit, Turn};
use crate::{Every, Record, Result, StopReason, Task, Values, ValuesKind};

impl<T: Task> Fit<'_, T> {
    /// Takes one optimizer step, and does what falls due after it.
    pub(super) fn advance(&mut self) -> Result<Turn> {
        let mut turn = Turn::default();
        self.save_adjustments()?;
        if !self.is_epoch_done() && !self.is_validation_due() {
            if let Some(reason) = self.reason_to_stop() {
                return self.stop_for(reason);
            }
            self.check_schedules_are_set()?;
            self.train_step()?;
            turn.has_stepped = self.stop_reason.is_none();
        }
        self.settle(&mut turn, self.is_validation_due(), self.is_epoch_done())?;

        let is_interrupted = self.stop_reason == Some(StopReason::Interrupted);
        if is_interrupted || (self.stop_reason.is_none() && self.is_checkpoint_due(&turn)) {
            self.catch_up()?;
            self.save_checkpoint()?;
        }
        Ok(turn)
    }

    /// Validates, ends the epoch, judges and reports, as far as each is wanted.
    fn settle(&mut self, turn: &mut Turn, validates: bool, ends_epoch: bool) -> Result<()> {
        if !(validates || ends_epoch) {
            return Ok(());
        }
        self.catch_up()?;
        if validates && self.stop_reason.is_none() {
            self.validate()?;
        }
        if self.has_failed_or_is_interrupted() {
            return Ok(());
        }

        let mut values = if ends_epoch {
            self.end_epoch()?
        } else {
            self.values(ValuesKind::Step, Default::default())
        };
        values.values.extend(self.fresh_validation().into_iter().flatten());
        self.stop_unless_finite(&values);
        if self.stop_reason.is_none() && (validates || self.val.is_none()) {
            self.judge(&values)?;
            turn.judged = Some(values.clone());
        }
        values.patience = self.progress.judge.patience(&self.settings.stop);
        self.emit(Record::Values(&values))?;
        turn.epoch = ends_epoch.then_some(values);
        Ok(())
    }

    fn end_epoch(&mut self) -> Result<Values> {
        let values = close_pass(self.task, &mut self.cx, self.settings.seed, &self.settings.world)?;
        let values = self.values(ValuesKind::Epoch, values);
        let train_seconds = Some(std::mem::take(&mut self.progress.train_seconds));
        (self.progress.epochs, self.progress.batches) = (self.cx.epoch, 0);
        (self.pass, self.is_saved) = (None, false);
        Ok(Values { train_seconds, ..values })
    }

    /// The checkpoint comes before the closing of a short epoch, so a longer fit can go on with it.
    fn stop_for(&mut self, reason: StopReason) -> Result<Turn> {
        let mut turn = Turn::default();
        self.catch_up()?;
        self.save_checkpoint()?;
        if self.progress.batches > 0 && reason != StopReason::Interrupted {
            self.settle(&mut turn, self.val.is_some() && self.fresh_validation().is_none(), true)?;
        }
        self.stop_reason.get_or_insert(reason);
        Ok(turn)
    }

    fn reason_to_stop(&self) -> Option<StopReason> {
        let (settings, progress) = (self.settings, &self.progress);
        let limits = [
            (progress.epochs >= settings.max_epochs, StopReason::MaxEpochs),
            (progress.steps >= settings.max_steps, StopReason::MaxSteps),
            (self.is_agreed(Vote::Requested), StopReason::Requested),
            (self.is_agreed(Vote::Interrupted), StopReason::Interrupted),
            (self.is_agreed(Vote::OutOfTime), StopReason::MaxTime),
        ];
        let limit =
            limits.into_iter().find_map(|(is_reached, reason)| is_reached.then_some(reason));
        progress.judge.verdict(&settings.stop).or(limit)
    }

    fn is_epoch_done(&self) -> bool {
        self.progress.batches == self.batches_per_epoch()
    }

    fn is_validation_due(&self) -> bool {
        let steps = self.progress.steps;
        let is_last =
            self.is_epoch_done() && steps == self.settings.total_steps(self.train.batches());
        let is_on_time = match self.settings.validate_every {
            Every::Epochs(epochs) => self.is_epoch_done() && self.cx.epoch.is_multiple_of(epochs),
            Every::Steps(interval) => steps > 0 && steps.is_multiple_of(interval),
        };
        let is_done = self.progress.validation.as_ref().is_some_and(|latest| latest.step == steps);
        self.val.is_some() && (is_on_time || is_last) && !is_done
    }

    fn is_checkpoint_due(&self, turn: &Turn) -> bool {
        let Some(checkpoints) = &self.settings.checkpoints else { return false };
        let is_on_time = match checkpoints.every {
            Every::Epochs(epochs) => {
                turn.epoch.is_some() && self.progress.epochs.is_multiple_of(epochs)
            }
            Every::Steps(interval) => self.progress.steps.is_multiple_of(interval),
        };
        let is_among_best =
            self.progress.ranking.iter().any(|&(step, _)| step == self.progress.steps);
        is_on_time || is_among_best || self.is_agreed(Vote::CheckpointOverdue)
    }

    pub(super) fn has_failed_or_is_interrupted(&self) -> bool {
        matches!(self.stop_reason, Some(StopReason::NonFinite | StopReason::Interrupted))
    }
}
