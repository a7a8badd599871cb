//! When a fit validates, and the validation itself.

use std::sync::atomic::Ordering;

use gradkiln_data::{Batch, Loader};

use super::model::Model;
use super::progress::Progress;
use crate::trainer::Settings;
use crate::{Context, Every, Result, Stage, StopReason, Task};

pub(super) struct Validator<'a, B> {
    pub(super) settings: &'a Settings,
    pub(super) loader: Option<&'a Loader<B>>,
}

impl<B: Batch> Validator<'_, B> {
    pub(super) fn has_data(&self) -> bool {
        self.loader.is_some()
    }

    pub(super) fn is_due(&self, progress: &Progress) -> bool {
        let (steps, is_epoch_done) = (progress.steps, progress.is_epoch_done());
        let is_on_time = match self.settings.validate_every {
            Every::Epochs(interval) => is_epoch_done && progress.epoch.is_multiple_of(interval),
            Every::Steps(interval) => steps > 0 && steps.is_multiple_of(interval),
        };
        let is_last = is_epoch_done && steps == progress.last_step;
        self.has_data() && (is_on_time || is_last) && !progress.is_validated()
    }

    /// Validates the averaged weights, or else the present ones. An interruption abandons the pass.
    pub(super) fn run<T: Task<Batch = B>>(
        &self,
        model: &mut Model<T>,
        cx: &mut Context,
        progress: &mut Progress,
    ) -> Result<()> {
        let Some(loader) = self.loader else { return Ok(()) };
        let Settings { interrupt, world, limit_val_batches, .. } = self.settings;
        let mut is_interrupted = false;
        let batches =
            loader.epoch(0).within(0..*limit_val_batches).shared_by(world).take_while(|_| {
                is_interrupted = interrupt.load(Ordering::Relaxed);
                !is_interrupted
            });
        let values = model.with_average(|model| model.evaluate(batches, cx.fork(Stage::Val)))?;
        if world.sum([f64::from(is_interrupted)])? == [0.0] {
            progress.record_validation(&values);
            cx.latest.extend(values);
        } else {
            progress.stop_reason = Some(StopReason::Interrupted);
        }
        Ok(())
    }
}
