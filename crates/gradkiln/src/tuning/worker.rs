//! One process's part in a search.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use gradkiln_backend::gpu;
use gradkiln_backend::internal::FolderLock;
use gradkiln_search::{
    self as search, Direction, ObjectiveResult, Storage, Study, Trial, pruners, samplers,
};
use gradkiln_train::StopReason;

use super::Search;
use super::folder::{DEFAULT_STORAGE, SearchFile};
use super::plan::{Plan, shares_card};
use super::space::Space;
use crate::error::require;
use crate::job::Card;
use crate::recipe::values::WatchMode;
use crate::run::{PreparedJob, check_save, note};
use crate::{Error, Recipe, RecipeBuilder, Result, Run};

/// A process that has joined a [`Search`]. It is for the command, and may change.
#[doc(hidden)]
pub struct SearchWorker {
    pub(super) search: Search,
    /// What every trial's recipe starts from.
    pub(super) fixed: RecipeBuilder,
    /// The recipe that the card was fitted for.
    pub(super) recipe: Recipe,
    card: Card,
    space: Space,
    pub(super) watched: String,
    pub(super) folder: PathBuf,
    description: Vec<String>,
    pub(super) study: Study,
}

gradkiln_backend::debug_fields!([] SearchWorker { search, study });

impl SearchWorker {
    pub(super) fn join(search: Search, workers: usize) -> Result<Self> {
        require(
            search.trials >= 1 && workers >= 1,
            "a search needs at least one trial and one worker",
        )?;
        search.save.as_deref().map_or(Ok(()), check_save)?;
        let (Plan { fixed, recipe, space, prepared, config }, folder) = Plan::of(&search, workers)?;
        let PreparedJob { card, notes, watched: (watched, mode), .. } = prepared;
        recipe.settings.device.resolve()?;
        require(
            watched.starts_with("val/"),
            "a search needs validation data, and has to watch one of its values, such as `val/loss`",
        )?;
        let (sampler, pruner) =
            (samplers::by_name(&search.sampler)?, pruners::by_name(&search.pruner)?);

        SearchFile::check_free(&folder, &search)?;
        std::fs::create_dir_all(&folder).map_err(Error::unwritable(&folder))?;
        let storage =
            search.storage.clone().unwrap_or_else(|| Storage::sqlite(folder.join(DEFAULT_STORAGE)));
        require(
            workers == 1 || storage.is_shared(),
            "several workers need a storage that processes can share",
        )?;

        let verbose = search.verbose;
        let opening = format!(
            "recipe {}, in {}, for the best {watched} over:\n{}",
            recipe.base(),
            folder.display(),
            space.describe()
        );
        let description = [vec![opening], notes].concat();
        let builder = Study::builder(storage)
            .name(&search.study)
            .seed(recipe.settings.seed)
            .sampler(sampler)
            .pruner(pruner);
        let study = builder
            .direction(if mode == WatchMode::Max {
                Direction::Maximize
            } else {
                Direction::Minimize
            })
            .interrupt(search.interrupt.clone())
            .on_event(move |event| note(verbose, &event.to_string()))
            .open()?;
        let id = config.store_or_check(&study, &recipe)?;
        let worker =
            Self { search, fixed, recipe, card, space, watched, folder, description, study };
        let _lock = worker.wait_for_folder()?;
        SearchFile::write(&worker.folder, &worker.search, id, &worker.watched).map(|()| worker)
    }

    /// Says what is searched, on which data and where, if the search is verbose.
    pub fn describe(&self) {
        self.description.iter().for_each(|text| note(self.search.verbose, text));
    }

    /// Runs trials until the study has them all, the space is exhausted, or it is interrupted.
    pub fn work(&self) -> Result<()> {
        let summary = self.study.optimize(self.search.trials, |trial| self.run_trial(trial))?;
        if summary.stop_reason == search::StopReason::Exhausted {
            note(self.search.verbose, &summary.stop_reason.to_string());
        }
        Ok(())
    }

    /// A retry has its lost trial's folder, and so goes on from that checkpoint.
    pub(super) fn trial_run(&self, origin: usize, recipe: Recipe) -> Run {
        let card = shares_card(&self.recipe, &recipe).then(|| self.card.clone());
        Run::new(recipe)
            .card(card)
            .folder(self.trial_folder(origin))
            .resume(true)
            .report(false)
            .interrupt(self.search.interrupt.clone())
    }

    pub(super) fn trial_folder(&self, origin: usize) -> PathBuf {
        self.folder.join(format!("trials/{origin:03}"))
    }

    /// Workers hold the folder only for moments, so this waits where a run would refuse.
    pub(super) fn wait_for_folder(&self) -> Result<FolderLock> {
        loop {
            match FolderLock::acquire(&self.folder) {
                Err(gradkiln_backend::Error::BadFile { .. }) if !self.is_interrupted() => {
                    std::thread::sleep(Duration::from_millis(50))
                }
                lock => return Ok(lock?),
            }
        }
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.search.interrupt.load(Ordering::Relaxed)
    }

    fn run_trial(&self, trial: &mut Trial) -> ObjectiveResult {
        let recipe = self.space.draw(self.fixed.clone(), trial)?.build()?;
        let (val_every, device) = (recipe.settings.train.val_every, recipe.settings.device);
        let mut reported: search::Result<()> = Ok(());
        let outcome = self.trial_run(trial.origin(), recipe).train_while(|values| {
            let round = val_every.map_or(values.epoch, |interval| values.step.div_ceil(interval));
            if reported.is_ok() {
                reported = trial.report(round, values.value(&self.watched).unwrap_or(f64::NAN));
            }
            reported.is_ok()
        });
        // Other workers may share the GPU, and a trial that ran out of memory has taken all of it.
        gpu::release_memory(device.resolve()?)?;
        let outcome = outcome?;
        reported?;
        match outcome.summary.stop_reason {
            StopReason::Interrupted => Err(trial.give_back().into()),
            StopReason::NonFinite => Err("training diverged".into()),
            _ => Ok(outcome.summary.value(&self.watched)?),
        }
    }
}
