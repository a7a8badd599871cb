//! Ending a fit: the final weights, their values, and the summary.

use std::collections::BTreeMap;

use gradkiln_data::Loader;

use super::{Fit, unwrapped};
use crate::{Examples, Record, Result, Stage, StopReason, Summary, Task, ValuesKind};

impl<T: Task> Fit<'_, T> {
    /// Trains to the end, and leaves the task with its final weights: the best, the averaged or
    /// the last. Look at the summary's `stop_reason`, as a diverged fit also ends here.
    pub fn finish(mut self) -> Result<Summary> {
        self.together(|fit| fit.conclude(None))
    }

    /// As [`finish`](Self::finish), and then tests those weights.
    pub fn finish_with_test(mut self, test: &Loader<T::Batch>) -> Result<Summary> {
        self.together(|fit| fit.conclude(Some(test)))
    }

    fn conclude(&mut self, test: Option<&Loader<T::Batch>>) -> Result<Summary> {
        while self.next_epoch()?.is_some() {}
        if !self.task.params().all_finite()? {
            self.stop_reason = Some(StopReason::NonFinite);
        }

        let mut metrics = self.choose_weights()?;
        if let Some(test) = test.filter(|_| !self.has_failed_or_is_interrupted()) {
            metrics.extend(
                self.run_stage(Stage::Test, test.epoch(0).shared_by(&self.settings.world))?,
            );
        }

        let plan = self.plan();
        let summary = Summary {
            stop_reason: self.stop_reason.unwrap_or(StopReason::Requested),
            epochs: self.cx.epoch,
            steps: self.progress.steps,
            parameters: plan.parameters,
            device: plan.device,
            seconds: self.seconds(),
            best_epoch: self.progress.best.as_ref().map(|best| best.epoch),
            restored_best: self.best_weights.is_some(),
            examples: Examples { test: test.map_or(0, Loader::examples), ..plan.examples },
            metrics,
        };
        self.emit(Record::End(&summary))?;
        Ok(summary)
    }

    /// Puts the final weights in the model, and returns their validation values.
    fn choose_weights(&mut self) -> Result<BTreeMap<String, f64>> {
        if !self.has_failed_or_is_interrupted() && self.fresh_validation().is_none() {
            self.validate()?;
            // A stop between two validations leaves weights that have not had their chance.
            if self.fresh_validation().is_some() && self.progress.steps > 0 {
                self.judge(&self.values(ValuesKind::Step, self.cx.latest.clone()))?;
            }
        }
        if let (Some(weights), Some(best)) = (&self.best_weights, &self.progress.best) {
            self.task.params().load_state(weights)?;
            return Ok(unwrapped(&best.values));
        }
        if self.stop_reason == Some(StopReason::NonFinite) {
            return Ok(BTreeMap::new());
        }
        self.ema.as_ref().map_or(Ok(()), |ema| ema.copy_to_model())?;
        Ok(self.fresh_validation().unwrap_or_default())
    }
}
