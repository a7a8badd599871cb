//! When a fit saves itself, the keys of its checkpoints, and resuming from one.

use std::path::PathBuf;

use gradkiln_backend::State;

use super::adjustments::Adjustments;
use super::logger::FitLogger;
use super::model::Model;
use super::process_group::Signals;
use super::progress::Progress;
use super::watcher::Watcher;
use crate::checkpoints::Store;
use crate::context::Accumulators;
use crate::error::require;
use crate::identity::Identity;
use crate::record::{from_stored, to_stored};
use crate::task::guarded;
use crate::trainer::Settings;
use crate::{Error, Every, Optimizers, Result, StopReason, Task, format_1, sinks};

pub(super) struct Checkpointer<'a> {
    pub(super) settings: &'a Settings,
    /// Only rank 0 has one.
    pub(super) store: Option<Store<'a>>,
    pub(super) identity: Option<Identity>,
    pub(super) adjustments: Adjustments,
}

impl Checkpointer<'_> {
    pub(super) fn is_overdue(&self) -> bool {
        self.store.as_ref().is_some_and(Store::is_overdue)
    }

    pub(super) fn wait(&mut self) -> Result<()> {
        self.store.as_mut().map_or(Ok(()), Store::wait)
    }

    pub(super) fn check(&mut self) -> Result<()> {
        self.store.as_mut().map_or(Ok(()), Store::check)
    }

    pub(super) fn is_due(
        &self,
        progress: &Progress,
        watcher: &Watcher,
        ended_epoch: bool,
        signals: Signals,
    ) -> bool {
        let Some(checkpoints) = &self.settings.checkpoints else { return false };
        let is_on_time = match checkpoints.policy.every {
            Every::Epochs(interval) => ended_epoch && progress.epochs.is_multiple_of(interval),
            Every::Steps(interval) => progress.steps.is_multiple_of(interval),
        };
        let is_overdue = signals.contains(Signals::CHECKPOINT_OVERDUE);
        match progress.stop_reason {
            None => is_on_time || is_overdue || watcher.is_among_best(progress.steps),
            Some(reason) => reason == StopReason::Interrupted,
        }
    }

    /// Writes a checkpoint, if there is a folder for them and anything new to save.
    pub(super) fn save<T: Task>(
        &mut self,
        model: &Model<T>,
        optimizers: &Optimizers,
        progress: &mut Progress,
        watcher: &Watcher,
        logger: &mut FitLogger,
    ) -> Result<()> {
        if self.settings.checkpoints.is_none() || progress.is_saved {
            return Ok(());
        }
        // A finite loss says nothing about the update that followed it.
        if !model.params().all_finite()? {
            progress.stop_reason = Some(StopReason::NonFinite);
            return Ok(());
        }
        let logged = logger.cx.epoch_values.global_state(&self.settings.world)?;
        if let Some(store) = &mut self.store {
            // So that memory never holds two.
            store.wait()?;
            let mut state = State::new();
            state.put("identity", &self.identity)?;
            progress.save(&mut state, &watcher.history)?;
            state.put_part("model", &model.params().state()?);
            optimizers.save(&mut state)?;
            self.adjustments.save(&mut state, model.params(), optimizers, progress)?;
            if let Some(average) = &model.average {
                state.put_part("average", &average.state()?);
            }
            if let Some(best) = &watcher.best_weights {
                state.put_part("best", best);
            }
            state.put_part("logged", &logged);
            state.put("latest", &to_stored(&logger.cx.latest))?;
            let location = logger.context(progress).location("save_state");
            state.put_part("task", &guarded(location, || model.task.save_state())?);
            sinks::save_all(logger.sinks, &mut state)?;
            store.save(progress.steps, state, |step| watcher.is_among_best(step))?;
        }
        progress.is_saved = true;
        self.adjustments.mark_saved(model.params(), optimizers);
        Ok(())
    }

    /// The newest checkpoint and its path, if there is one.
    /// Rank 0 reads it for all, so the machines need no shared folder.
    fn newest(&self, warnings: &mut Vec<String>) -> Result<Option<(PathBuf, State)>> {
        let message = self.settings.world.broadcast(|| {
            let newest = self.store.as_ref().map_or(Ok(None), |store| store.newest(warnings))?;
            let mut message = State::new();
            message.put("path", &newest.as_ref().map(|(path, _)| path.to_string_lossy()))?;
            if let Some((_, checkpoint)) = &newest {
                message.put_part("checkpoint", checkpoint);
            }
            Ok::<_, Error>(message)
        })?;
        Ok(message.get::<Option<PathBuf>>("path")?.map(|path| (path, message.part("checkpoint"))))
    }

    /// Resumes from the newest checkpoint, if there is one, and returns any warnings.
    pub(super) fn resume<T: Task>(
        &mut self,
        model: &mut Model<T>,
        optimizers: &mut Optimizers,
        progress: &mut Progress,
        watcher: &mut Watcher,
        logger: &mut FitLogger,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let Some((path, mut state)) = self.newest(&mut warnings)? else { return Ok(warnings) };
        let mut load = || {
            format_1::upgrade(&mut state, &sinks::names(logger.sinks))?;
            let saved: Identity = state.get("identity")?;
            if let Some(now) = &self.identity {
                require(saved == *now, saved.changes_to(now))?;
            }
            progress.load(&state)?;
            watcher.history = state.get("progress")?;
            model.params().load_state(&state.part("model"))?;
            optimizers.load(&state)?;
            warnings.extend(self.adjustments.load(&state, model.params(), optimizers)?);
            if let Some(average) = &mut model.average {
                average.load_state(&state.part("average"))?;
            }
            watcher.best_weights =
                Some(state.part("best")).filter(|best| !best.tensors().is_empty());
            if self.settings.world.is_main() {
                logger.cx.epoch_values = Accumulators::from_state(&state.part("logged"))?;
            }
            logger.cx.latest = from_stored(&state.get("latest")?);
            let location = logger.context(progress).location("load_state");
            guarded(location, || model.task.load_state(&state.part("task")))?;
            // Last, as it shortens the logs, which a refusal must leave alone.
            sinks::load_all(logger.sinks, &state)
        };
        load().map_err(|error| Error::Resume { path, reason: error.to_string() })?;
        progress.is_saved = true;
        self.adjustments.mark_saved(model.params(), optimizers);
        Ok(warnings)
    }
}
