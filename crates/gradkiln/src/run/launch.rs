//! One launch of a run, from reading the data to writing the summary.

use std::io::Write;

use gradkiln_backend::Device;
use gradkiln_backend::internal::{Runtime, device_name, device_notice};
use gradkiln_train::sinks::{JsonLines, TensorBoard, Terminal};
use gradkiln_train::{Fit, StopReason, Summary, Trainer, Values};

use super::assemble::Training;
use super::folder::{self, CHECKPOINTS, METRICS, RunFolder, SUMMARY, TENSORBOARD, WEIGHTS};
use super::{Run, RunOutcome, assemble, check_save, copy_weights, optimizer};
use crate::error::require;
use crate::model::Supervised;
use crate::report::write_run_report;
use crate::sources::Prepared;
use crate::stored::write_json;
use crate::{Model, Recipe, Result};

impl Run {
    pub(super) fn launch(mut self, goes_on: impl FnMut(&Values) -> bool) -> Result<RunOutcome> {
        self.check_destinations()?;
        let earlier = self.folder.clone().filter(|path| folder::holds_a_run(path));
        let earlier = earlier.map(|path| RunFolder::take(path, self.resume)).transpose()?;
        let earlier_recipe = earlier.as_ref().map_or(Ok(None), RunFolder::recipe)?;
        if let (Some(folder), Some(before)) = (&earlier, &earlier_recipe) {
            self.inherit(folder, before)?;
        }
        self.share_inheritance(earlier_recipe.is_some())?;

        let device = assemble::hardware(&self.recipe.sections, &self.world)?;
        let processes = match self.world.size() {
            1 => String::new(),
            size => format!(" in each of {size} processes"),
        };
        self.note(&format!(
            "recipe {}, on {} with {} threads{processes}",
            self.recipe.base(),
            device_name(device),
            Runtime::detect().threads
        ));
        if let Some(notice) = device_notice(self.recipe.sections.device) {
            self.note(&format!("warning: {notice}"));
        }
        let data = self.load_data(device, self.verbose)?;
        data.notes.iter().for_each(|note| self.note(note));
        self.when_ready.take().into_iter().for_each(|ready| ready());
        if let Some(before) = &earlier_recipe {
            self.extend_schedule(before, &data)?;
        }

        let recipe = &self.recipe.sections;
        let model = assemble::model(recipe, &data, device)?;
        // A checkpoint has later weights, and the first ones may be gone.
        if earlier_recipe.is_none() || !earlier.as_ref().is_some_and(RunFolder::has_checkpoints) {
            assemble::load_weights(recipe, &data, &model, self.verbose)?
                .inspect(|note| self.note(note));
        }
        let Training { trainer, mut optimizer, schedule_length: length } =
            Training::of(recipe, &data, &model, recipe.schedule.length)?;
        optimizer::warnings(recipe).inspect(|warning| self.note(&format!("warning: {warning}")));

        let folder = earlier.map_or_else(|| self.new_folder(), Ok)?;
        let checkpoints =
            assemble::checkpoints(recipe, folder.file(CHECKPOINTS)).resume(self.resume);
        let mut trainer = trainer.checkpoints(checkpoints).interrupt(self.interrupt.clone());
        let mut task = Supervised { model: &model, label_smoothing: recipe.train.label_smoothing };
        let done =
            folder.summary()?.filter(|summary| self.is_done(summary, earlier_recipe.as_ref()));
        if let Some(summary) = done {
            // Starting a fit checks the data against the checkpoint, and without sinks writes nothing.
            if folder.has_checkpoints() {
                drop(trainer.fit(&mut task, &mut optimizer, &data.train, data.val.as_ref())?);
            }
            self.brief(&folder.path, length, Some(&summary))?;
            self.note(&format!("{} is already done", folder.path.display()));
            return self.deliver(folder, summary);
        }

        trainer = self.with_sinks(trainer, &folder)?.world(&self.world);
        self.brief(&folder.path, length, None)?;
        let fit = trainer.fit(&mut task, &mut optimizer, &data.train, data.val.as_ref())?;
        folder.begin(&self.recipe, &model.card)?;
        let summary = complete(fit, &data, goes_on)?;

        self.store_results(&folder, &summary, &model, &data)?;
        self.deliver(folder, summary)
    }

    /// Also pins the commit of a pretrained model, so that `config.toml` repeats the run.
    pub(super) fn load_data(&mut self, device: Device, shows_progress: bool) -> Result<Prepared> {
        let data = Prepared::load(&self.recipe, self.card.as_ref(), shows_progress)?;
        self.recipe.sections.model.commit.clone_from(&data.card.commit);
        data.moved_to(device)
    }

    /// The summary comes after the weights, since it marks the run as done.
    fn store_results(
        &self,
        folder: &RunFolder,
        summary: &Summary,
        model: &Model,
        data: &Prepared,
    ) -> Result<()> {
        if has_weights(summary) {
            model.params().save(folder.file(WEIGHTS))?;
        }
        write_json(&folder.file(SUMMARY), summary)?;
        if summary.stop_reason != StopReason::Interrupted {
            data.baseline_warning(summary)?.inspect(|warning| self.note(warning));
        }
        if self.writes_report && summary.stop_reason != StopReason::Interrupted {
            let scored = require(has_weights(summary), "training diverged").map(|()| (model, data));
            // The run is whole without it.
            if let Err(error) = write_run_report(&folder.path, scored) {
                self.note(&format!("warning: {error}"));
            }
        }
        Ok(())
    }

    fn with_sinks(&self, trainer: Trainer, folder: &RunFolder) -> Result<Trainer> {
        // Starting over would write the new logs after the old, and replace the model.
        let is_spent = folder.file(WEIGHTS).exists() && !folder.has_checkpoints();
        let advice = "has a model but no checkpoint to go on from: choose another folder, and load its weights";
        require(!is_spent, format!("{} {advice}", folder.path.display()))?;

        let trainer = trainer
            .sink(JsonLines::open(folder.file(METRICS))?)
            .sink(TensorBoard::open(folder.file(TENSORBOARD))?);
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
        let path = self
            .folder
            .clone()
            .map_or_else(|| folder::create_numbered(&self.recipe.sections.model.name), Ok)?;
        RunFolder::take(path, self.resume)
    }

    fn is_done(&self, summary: &Summary, before: Option<&Recipe>) -> bool {
        let is_cut_short = matches!(
            summary.stop_reason,
            StopReason::Interrupted | StopReason::MaxTime | StopReason::Requested
        );
        !is_cut_short && before.is_some_and(|before| before.settings() == self.recipe.settings())
    }

    fn deliver(&self, folder: RunFolder, summary: Summary) -> Result<RunOutcome> {
        let is_final = has_weights(&summary) && summary.stop_reason != StopReason::Interrupted;
        if let Some(save) = self.save.as_ref().filter(|_| is_final) {
            copy_weights(&folder.path, save)?;
        }
        self.note(&format!("run folder: {}", folder.path.display()));
        Ok(RunOutcome { folder: folder.path, summary })
    }

    pub(super) fn note(&self, text: &str) {
        note(self.verbose, text);
    }
}

pub(super) fn complete(
    mut fit: Fit<'_, Supervised<'_>>,
    data: &Prepared,
    mut goes_on: impl FnMut(&Values) -> bool,
) -> Result<Summary> {
    while let Some(values) = fit.next_validation()? {
        if !goes_on(&values) {
            fit.stop();
        }
    }
    Ok(match &data.test {
        Some(test) => fit.finish_with_test(test)?,
        None => fit.finish()?,
    })
}

pub(crate) fn note(is_shown: bool, text: &str) {
    if is_shown {
        // In one write, as workers share the stream. A closed pipe is no reason to lose a run.
        let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
    }
}

fn has_weights(summary: &Summary) -> bool {
    summary.stop_reason != StopReason::NonFinite || summary.restored_best
}
