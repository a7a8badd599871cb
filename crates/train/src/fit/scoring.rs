//! What follows from the watched value: stopping, the best weights and checkpoints, and schedules.

use gradkiln_backend::Float;

use super::{Fit, Scored, wrapped};
use crate::{Result, Stop, StopReason, Task, Values, Watch};

impl<T: Task> Fit<'_, T> {
    pub(super) fn watch(&self) -> Watch {
        let default = || Watch::min(if self.val.is_some() { "val/loss" } else { "train/loss" });
        self.settings.watch.clone().unwrap_or_else(default)
    }

    pub(super) fn stop_unless_finite(&mut self, values: &Values) {
        let is_loss = |name: &str| name.split('/').nth(1) == Some("loss");
        if values.values.iter().any(|(name, value)| is_loss(name) && !value.is_finite()) {
            self.stop_reason = Some(StopReason::NonFinite);
        }
    }

    pub(super) fn judge(&mut self, values: &Values) -> Result<()> {
        let (settings, watch) = (self.settings, self.watch());
        let keep_best =
            settings.checkpoints.as_ref().map_or(0, |checkpoints| checkpoints.keep_best);
        let is_needed = settings.watch.is_some()
            || settings.stop != Stop::Never
            || settings.restores_best()
            || keep_best > 0;
        let value = match values.value(&watch.name) {
            // Several optimizers have no single training loss.
            Err(_) if !is_needed => return Ok(()),
            value => value?,
        };
        // A training loss is taken before its update, so it can be the best as the weights are lost.
        if settings.restores_best() && !self.task.params().all_finite()? {
            self.stop_reason = Some(StopReason::NonFinite);
            return Ok(());
        }
        let score = if watch.maximize { -value } else { value };
        self.optimizers.0.iter_mut().for_each(|(_, optimizer)| optimizer.report(score));

        if self.progress.judge.observe(score, &settings.stop) {
            let validation = wrapped(&self.fresh_validation().unwrap_or_default());
            self.progress.best =
                Some(Scored { epoch: values.epoch, step: values.step, values: validation });
            if settings.restores_best() {
                self.best_weights =
                    Some(self.with_reported_weights(|fit| Ok(fit.task.params().state()?))?);
            }
        }
        if !score.is_nan() {
            let ranking = &mut self.progress.ranking;
            ranking.insert(
                ranking.partition_point(|(_, other)| other.0 <= score),
                (values.step, Float(score)),
            );
            ranking.truncate(keep_best);
        }
        Ok(())
    }
}
