//! A whole fit as one `State`, and the way back.

use gradkiln_backend::State;

use super::{Fit, Progress, unwrapped, wrapped};
use crate::context::Ledger;
use crate::error::require;
use crate::identity::Identity;
use crate::sinks::match_by_name;
use crate::task::guarded;
use crate::{Error, Result, StopReason, Task, Watch, format_1};

impl<T: Task> Fit<'_, T> {
    /// Writes a checkpoint, if there is a folder for them and anything new to save.
    pub(super) fn save_checkpoint(&mut self) -> Result<()> {
        if self.settings.checkpoints.is_none() || self.is_saved {
            return Ok(());
        }
        // A finite loss says nothing about the update that followed it.
        if !self.task.params().all_finite()? {
            self.stop_reason = Some(StopReason::NonFinite);
            return Ok(());
        }
        let logged = self.cx.of_epoch.joint_state(&self.settings.world)?;
        let state = self.store.is_some().then(|| self.state(&logged)).transpose()?;
        if let (Some(store), Some(state)) = (&mut self.store, state) {
            let best: Vec<_> = self.progress.ranking.iter().map(|&(step, _)| step).collect();
            store.save(self.progress.steps, &state, &best)?;
        }
        self.mark_saved();
        Ok(())
    }

    /// Goes on from the newest checkpoint, if there is one, and returns any warnings.
    /// Rank 0 reads it for all, so machines need share no folder.
    pub(super) fn resume(&mut self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let found = self.settings.world.broadcast(|| {
            let newest =
                self.store.as_ref().map_or(Ok(None), |store| store.newest(&mut warnings))?;
            let mut found = State::new();
            found.put("path", &newest.as_ref().map(|(path, _)| path.to_string_lossy()))?;
            newest.inspect(|(_, state)| found.put_part("checkpoint", state));
            Ok::<_, Error>(found)
        })?;
        if let Some(path) = found.get("path")? {
            let mut checkpoint = found.part("checkpoint");
            let loaded = format_1::upgrade(&mut checkpoint, &self.sink_names())
                .and_then(|()| self.load_state(&checkpoint));
            warnings
                .extend(loaded.map_err(|error| Error::Resume { path, reason: error.to_string() })?);
            self.mark_saved();
        }
        Ok(warnings)
    }

    pub(super) fn identify(&self) -> Identity {
        let Watch { name: watched, maximize } = self.watch();
        Identity {
            train: self.train.identity(),
            val: self.val.map(|val| val.identity()),
            batches_per_epoch: self.batches_per_epoch(),
            accumulate: self.settings.accumulate,
            seed: self.settings.seed,
            optimizers: self.optimizers.0.iter().map(|named| named.0.clone()).collect(),
            watched,
            maximize,
            averages_weights: self.settings.average_weights.is_some(),
            restores_best: self.settings.restores_best(),
        }
    }

    fn sink_names(&self) -> Vec<String> {
        self.sinks.iter().map(|sink| sink.name()).collect()
    }

    fn state(&mut self, logged: &State) -> Result<State> {
        let mut state = State::new();
        state.put("identity", &self.identity)?;
        state.put("scales_loss", &!self.scalers.is_empty())?;
        state.put("sinks", &self.sink_names())?;
        self.put_adjustments(&mut state)?;
        state.put("progress", &self.progress)?;
        state.put("seconds", &self.seconds())?;
        state.put("latest", &wrapped(&self.cx.latest))?;
        state.put_part("model", &self.task.params().state()?);
        state.put_part("task", &guarded(self.cx.place("save_state"), || self.task.save_state())?);
        state.put_part("logged", logged);
        for (index, (_, optimizer)) in self.optimizers.0.iter().enumerate() {
            state.put_part(&format!("optimizer.{index}"), &optimizer.state()?);
        }
        for (index, scaler) in self.scalers.iter().enumerate() {
            state.put_part(&format!("loss_scale.{index}"), &scaler.state()?);
        }
        if let Some(ema) = &self.ema {
            state.put_part("average", &ema.state()?);
        }
        if let Some(best) = &self.best_weights {
            state.put_part("best", best);
        }
        for (index, sink) in self.sinks.iter_mut().enumerate() {
            state.put_part(&format!("sink.{index}"), &sink.save_state()?);
        }
        Ok(state)
    }

    /// Returns any warnings.
    fn load_state(&mut self, state: &State) -> Result<Vec<String>> {
        let saved: Identity = state.get("identity")?;
        if let Some(now) = &self.identity {
            require(saved == *now, saved.changes_to(now))?;
        }

        let progress: Progress = state.get("progress")?;
        let Progress { epochs, batches, steps, .. } = progress;
        require(
            epochs <= steps && steps <= i64::MAX as u64 && batches <= self.batches_per_epoch(),
            format!("no fit can be at batch {batches} after {epochs} epochs and {steps} steps"),
        )?;
        let (done, allowed) = (progress.steps, self.settings.total_steps(self.train.batches()));
        require(
            done <= allowed,
            format!("it has done {done} steps, and the limits now allow only {allowed}"),
        )?;

        self.task.params().load_state(&state.part("model"))?;
        for (index, (_, optimizer)) in self.optimizers.0.iter_mut().enumerate() {
            optimizer.load_state(&state.part(&format!("optimizer.{index}")))?;
        }
        let warnings = self.restore_adjustments(state)?;
        // A fit that goes on in fp16 from another precision starts with a new scale.
        let has_scales: bool = state.get("scales_loss")?;
        for (index, scaler) in self.scalers.iter_mut().enumerate().filter(|_| has_scales) {
            scaler.load_state(&state.part(&format!("loss_scale.{index}")))?;
        }
        if let Some(ema) = &mut self.ema {
            ema.load_state(&state.part("average"))?;
        }
        self.best_weights = Some(state.part("best")).filter(|best| !best.tensors().is_empty());
        self.progress = Progress { seconds: state.get("seconds")?, ..progress };
        if self.settings.world.is_main() {
            self.cx.of_epoch = Ledger::from_state(&state.part("logged"))?;
        }
        self.cx.latest = unwrapped(&state.get("latest")?);
        self.cx.epoch = self.progress.epochs + u64::from(self.progress.batches > 0);
        self.cx.step = self.progress.steps;
        guarded(self.cx.place("load_state"), || self.task.load_state(&state.part("task")))?;

        // Last, as it shortens the logs, which a refusal must leave alone.
        let matches = match_by_name(&self.sink_names(), &state.get::<Vec<String>>("sinks")?);
        for (sink, saved) in self.sinks.iter_mut().zip(matches) {
            sink.load_state(
                &saved.map_or_else(State::new, |at| state.part(&format!("sink.{at}"))),
            )?;
        }
        Ok(warnings)
    }
}
