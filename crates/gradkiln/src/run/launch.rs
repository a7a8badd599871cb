//! One launch of a run in rank 0, from reading the data to writing the summary.

use gradkiln_backend::Device;
use gradkiln_backend::internal::{Runtime, device_name, device_notice};
use gradkiln_train::sinks::{JsonLines, Pictures, TensorBoard, Terminal};
use gradkiln_train::{StopReason, Summary, Trainer, Values};

use super::folder::{RunFolder, create_numbered, holds_a_run};
use super::prepare::{PreparedJob, hardware};
use super::report::write_run_report;
use super::training::{Training, checkpoints};
use super::{Run, RunOutcome, check_save, copy_weights, optimizer};
use crate::error::require;
use crate::files::{
    CHECKPOINTS, METRICS, PICTURES, SUMMARY, TENSORBOARD, WEIGHTS, folder_name, write_json,
};
use crate::job::Launch;
use crate::recipe::Settings;
use crate::recipe::settings::SUPERVISED;
use crate::{Recipe, Result};

impl Run {
    pub(super) fn launch(
        mut self,
        keep_going: &mut dyn FnMut(&Values) -> bool,
    ) -> Result<RunOutcome> {
        self.check_destinations()?;
        let folder = self.folder.clone().filter(|path| holds_a_run(path));
        let folder = folder.map(|path| RunFolder::lock(path, self.resume)).transpose()?;
        let before = folder.as_ref().map_or(Ok(None), |folder| self.inherit(folder))?;
        self.broadcast_stored_run(before.is_some())?;

        let device = hardware(&self.recipe.settings, &self.world)?;
        self.note_hardware(device);
        // A checkpoint has later weights, and the initial ones may be gone.
        let loads_weights =
            before.is_none() || !folder.as_ref().is_some_and(RunFolder::has_checkpoints);
        let mut prepared = self.prepare(Launch { device, verbose: self.verbose, loads_weights })?;
        prepared.notes.iter().for_each(|note| self.note(note));
        if let Some(before) = &before {
            self.extend_schedule(before, &*prepared.job)?;
        }

        let settings = &self.recipe.settings;
        let Training { trainer, mut optimizer, schedule_length } =
            Training::of(&self.recipe, &prepared, settings.schedule.length)?;
        if let Some(warning) = optimizer::warnings(settings) {
            self.note(&format!("warning: {warning}"));
        }
        let folder = folder.map_or_else(|| self.new_folder(), Ok)?;
        let checkpoints = checkpoints(settings, folder.file(CHECKPOINTS)).resume(self.resume);
        let mut trainer = trainer.checkpoints(checkpoints).interrupt(self.interrupt.clone());

        if let Some(summary) = folder.summary()?.filter(|it| self.is_done(it, before.as_ref())) {
            // Starting a fit checks the data against the checkpoint, and without sinks writes nothing.
            if folder.has_checkpoints() {
                drop(prepared.job.start(&mut trainer, &mut optimizer)?);
            }
            self.broadcast_plan(&folder.path, schedule_length, Some(&summary))?;
            self.note(&format!("{} is already done", folder.path.display()));
            return self.finish(folder, summary);
        }

        trainer = self.with_sinks(trainer, &folder)?.world(&self.world);
        self.broadcast_plan(&folder.path, schedule_length, None)?;
        let fit = prepared.job.start(&mut trainer, &mut optimizer)?;
        folder.begin(&self.recipe, &prepared.card)?;
        let summary = fit(keep_going)?;
        self.store_results(&folder, &summary, prepared)?;
        self.finish(folder, summary)
    }

    fn note_hardware(&self, device: Device) {
        let (base, threads) = (self.recipe.base(), Runtime::detect().threads);
        let mut note = format!("recipe {base}, on {} with {threads} threads", device_name(device));
        if self.world.size() > 1 {
            note += &format!(" in each of {} processes", self.world.size());
        }
        self.note(&note);
        if let Some(notice) = device_notice(self.recipe.settings.device) {
            self.note(&format!("warning: {notice}"));
        }
    }

    /// The summary comes after the weights, since it marks the run as done.
    fn store_results(
        &self,
        folder: &RunFolder,
        summary: &Summary,
        PreparedJob { job, notes, .. }: PreparedJob,
    ) -> Result<()> {
        if has_weights(summary) {
            job.params().save(folder.file(WEIGHTS))?;
            if summary.stop_reason != StopReason::Interrupted {
                job.write_files(&folder.path)?;
            }
        }
        write_json(&folder.file(SUMMARY), summary)?;
        if summary.stop_reason == StopReason::Interrupted || !(self.writes_report || self.verbose) {
            return Ok(());
        }
        let review = require(has_weights(summary), "training diverged").and_then(|()| job.review());
        review.iter().flat_map(|review| &review.warnings).for_each(|warning| self.note(warning));
        // The run is whole without its report.
        if self.writes_report
            && let Err(error) = write_run_report(&folder.path, notes, review)
        {
            self.note(&format!("warning: {error}"));
        }
        Ok(())
    }

    fn with_sinks(&mut self, trainer: Trainer, folder: &RunFolder) -> Result<Trainer> {
        // Starting over would write the new logs after the old, and replace the model.
        let is_finished = folder.file(WEIGHTS).exists() && !folder.has_checkpoints();
        let advice = "has a model but no checkpoint to go on from: choose another folder, and load its weights";
        require(!is_finished, format!("{} {advice}", folder.path.display()))?;

        let mut trainer = trainer
            .profile(self.profile)
            .sink(Pictures::new(folder.file(PICTURES)))
            .sink(JsonLines::open(folder.file(METRICS))?)
            .sink(TensorBoard::open(folder.file(TENSORBOARD))?);
        if let Some(mlflow) = self.mlflow.take() {
            let text =
                |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
            let settings =
                self.recipe.settings.flattened().into_iter().map(|(key, value)| (key, text(value)));
            trainer = trainer.sink(mlflow.run_name(&folder_name(&folder.path)).params(settings));
        }
        Ok(if self.verbose { trainer.sink(Terminal::new()) } else { trainer })
    }

    fn check_destinations(&self) -> Result<()> {
        require(
            self.folder.is_some() || !self.resume,
            "resuming needs the run folder: give it with `--out`",
        )?;
        self.save.as_deref().map_or(Ok(()), check_save)
    }

    fn new_folder(&self) -> Result<RunFolder> {
        let Settings { job, model, .. } = &self.recipe.settings;
        let label = if job.name == SUPERVISED { &model.name } else { &job.name };
        let path = self.folder.clone().map_or_else(|| create_numbered(label), Ok)?;
        RunFolder::lock(path, self.resume)
    }

    fn is_done(&self, summary: &Summary, before: Option<&Recipe>) -> bool {
        let is_cut_short = matches!(
            summary.stop_reason,
            StopReason::Interrupted | StopReason::MaxTime | StopReason::Requested
        );
        !is_cut_short
            && before.is_some_and(|before| {
                before.settings.flattened() == self.recipe.settings.flattened()
            })
    }

    fn finish(&self, folder: RunFolder, summary: Summary) -> Result<RunOutcome> {
        let is_final = has_weights(&summary) && summary.stop_reason != StopReason::Interrupted;
        if let Some(save) = self.save.as_ref().filter(|_| is_final) {
            copy_weights(&folder.path, save)?;
        }
        self.note(&format!("run folder: {}", folder.path.display()));
        Ok(RunOutcome { folder: folder.path, summary })
    }
}

fn has_weights(summary: &Summary) -> bool {
    summary.stop_reason != StopReason::NonFinite || summary.restored_best
}
