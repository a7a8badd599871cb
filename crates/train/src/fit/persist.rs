//! A whole fit as one `State`, and the way back.

use std::collections::BTreeMap;

use gradkiln_backend::State;

use super::{Fit, Progress, unwrapped, wrapped};
use crate::context::Ledger;
use crate::error::require;
use crate::task::guarded;
use crate::{Error, Result, StopReason, Task};

/// Among the facts of a fit that scales its loss.
const SCALED: &str = "the scaling of the loss";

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
        self.is_saved = true;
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
            self.load_state(&found.part("checkpoint"))
                .map_err(|error| Error::Resume { path, reason: error.to_string() })?;
            self.is_saved = true;
        }
        Ok(warnings)
    }

    /// Checkpoints hold these facts, so their wording is part of the format.
    pub(super) fn describe(&self) -> BTreeMap<String, String> {
        let settings = self.settings;
        let watch = self.watch();
        let names: Vec<_> = self.optimizers.0.iter().map(|named| &named.0).collect();
        let facts = [
            ("the training data", self.train.identity()),
            ("the validation data", self.val.map_or("absent".into(), |val| val.identity())),
            ("the number of batches in an epoch", self.batches_per_epoch().to_string()),
            ("the number of batches in a step", settings.accumulate.to_string()),
            ("the seed", settings.seed.to_string()),
            ("the list of optimizers", format!("{names:?}")),
            (
                "the watched value",
                format!("the {} {}", if watch.maximize { "highest" } else { "lowest" }, watch.name),
            ),
            (
                "the averaging of weights",
                if settings.average_weights.is_some() { "on" } else { "off" }.into(),
            ),
            (
                "the restoring of the best weights",
                if settings.restores_best() { "on" } else { "off" }.into(),
            ),
        ];
        let scaled = (!self.scalers.is_empty()).then(|| (SCALED, "on".into()));
        facts.into_iter().chain(scaled).map(|(subject, fact)| (subject.to_owned(), fact)).collect()
    }

    fn state(&mut self, logged: &State) -> Result<State> {
        let mut state = State::new();
        state.put("identity", &self.identity)?;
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

    fn load_state(&mut self, state: &State) -> Result<()> {
        let saved: BTreeMap<String, String> = state.get("identity")?;
        let changes = self.identity.iter().filter_map(|(subject, now)| {
            saved
                .get(subject)
                .filter(|before| *before != now)
                .map(|before| format!("{subject} was {before}, and is now {now}"))
        });
        let changes: Vec<_> = changes.collect();
        require(changes.is_empty(), changes.join("; "))?;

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
        // A fit that goes on in fp16 from another precision starts with a new scale.
        let has_scales = saved.contains_key(SCALED);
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
        let mut sinks = self.sinks.iter_mut().enumerate();
        sinks.try_for_each(|(index, sink)| sink.load_state(&state.part(&format!("sink.{index}"))))
    }
}
