//! One process's part in a search.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use gradkiln_backend::gpu;
use gradkiln_backend::internal::FolderLock;
use gradkiln_search::{
    self as search, Direction, Limits, ObjectiveResult, Storage, Study, Trial, TrialRecord,
    pruners, samplers,
};
use gradkiln_train::StopReason;

use super::Search;
use super::config::StudyConfig;
use super::folder::{DEFAULT_STORAGE, SearchFile};
use super::goals::{Goals, Objective, PARAMETERS, measure};
use super::plan::{Plan, shares_card};
use super::space::{Space, from_toml, to_toml};
use crate::error::require;
use crate::job::{Card, DataCache};
use crate::recipe::values::WatchMode;
use crate::run::{Known, PreparedJob, check_save, dry_run, note};
use crate::{Error, Recipe, RecipeBuilder, Result, Run};

const DEFAULT_TRIALS: usize = 20;

/// A process that has joined a [`Search`]. It is for the command, and may change.
#[doc(hidden)]
pub struct SearchWorker {
    pub(super) search: Search,
    /// What every trial's recipe starts from.
    fixed: RecipeBuilder,
    /// The recipe that the card was fitted for.
    pub(super) recipe: Recipe,
    card: Card,
    data: DataCache,
    space: Space,
    goals: Goals,
    /// The searched keys of the trial that is what `train` would run, if there is one.
    first: toml::Table,
    train_restores_best: bool,
    started: Instant,
    pub(super) watched: String,
    pub(super) folder: PathBuf,
    description: Vec<String>,
    pub(super) study: Study,
}

gradkiln_backend::debug_fields!([] SearchWorker { search, study });

impl SearchWorker {
    pub(super) fn join(search: Search, workers: usize) -> Result<Self> {
        require(
            search.trials != Some(0) && workers >= 1,
            "a search needs at least one trial and one worker",
        )?;
        search.save.as_deref().map_or(Ok(()), check_save)?;
        let (started, (plan, folder)) = (Instant::now(), Plan::of(&search, workers)?);
        let Plan { fixed, recipe, space, prepared, config, data, train_restores_best } = plan;
        let PreparedJob { card, notes, watched: (watched, mode), .. } = prepared;
        recipe.settings.device.resolve()?;
        require(
            watched.starts_with("val/"),
            "a search needs validation data, and has to watch one of its values, such as `val/loss`",
        )?;
        let sampler = search.sampler.as_deref().map(samplers::by_name).transpose()?;
        let pruner = pruners::by_name(&search.pruner)?;
        pruner.check()?;

        SearchFile::check_free(&folder, &search)?;
        std::fs::create_dir_all(&folder).map_err(Error::unwritable(&folder))?;
        let storage =
            search.storage.clone().unwrap_or_else(|| Storage::sqlite(folder.join(DEFAULT_STORAGE)));
        require(
            workers == 1 || storage.is_shared(),
            "several workers need a storage that processes can share",
        )?;

        let verbose = search.verbose;
        let goals =
            if config.goals.is_empty() { String::new() } else { format!(" with {}", config.goals) };
        let opening = format!(
            "recipe {}, in {}, for the best {watched}{goals} over:\n{}",
            recipe.base(),
            folder.display(),
            space.describe()
        );
        let description = [vec![opening], notes].concat();
        let further = &config.goals.objectives;
        let direction =
            if mode == WatchMode::Max { Direction::Maximize } else { Direction::Minimize };
        let builder = Study::builder(storage)
            .name(&search.study)
            .seed(recipe.settings.seed)
            .pruner(pruner)
            .directions(Vec::from_iter(
                [direction].into_iter().chain(further.iter().map(Objective::direction)),
            ))
            .objective_names([&watched].into_iter().chain(further.iter().map(|it| &it.quantity)))
            .interrupt(search.interrupt.clone())
            .on_event(move |event| note(verbose, &event.to_string()));
        let study = sampler.into_iter().fold(builder, search::StudyBuilder::sampler).open()?;
        let StudyConfig { id, goals, first, .. } = config.store_or_check(&study, &recipe)?;
        if !first.is_empty() {
            study.enqueue(first.clone().into_iter().map(|(key, value)| (key, from_toml(value))))?;
        }
        let worker = Self {
            search,
            fixed,
            recipe,
            card,
            data,
            space,
            goals,
            first,
            train_restores_best,
            started,
            watched,
            folder,
            description,
            study,
        };
        let _lock = worker.wait_for_folder()?;
        SearchFile::write(&worker.folder, &worker.search, id, &worker.watched).map(|()| worker)
    }

    /// Says what is searched, on which data and where, if the search is verbose.
    pub fn describe(&self) {
        self.description.iter().for_each(|text| note(self.search.verbose, text));
    }

    /// Runs trials until the study has them all, the space is exhausted, or it is interrupted.
    pub fn work(&self) -> Result<()> {
        let Search { trials, time, .. } = self.search;
        let trials = trials.unwrap_or(if time.is_some() { usize::MAX } else { DEFAULT_TRIALS });
        let optimize =
            |limits: Limits| self.study.optimize_multi(limits, |trial| self.run_trial(trial));
        let left = time.map_or(Duration::MAX, |time| time.saturating_sub(self.started.elapsed()));
        let mut summary = optimize(Limits::from(trials).max_time(left))?;
        // However short the time, there has to be a model.
        if summary.stop_reason == search::StopReason::MaxTime && summary.complete == 0 {
            summary = optimize(Limits::from(summary.pruned + 1))?;
        }
        if matches!(
            summary.stop_reason,
            search::StopReason::Exhausted | search::StopReason::MaxTime
        ) {
            note(self.search.verbose, &summary.stop_reason.to_string());
        }
        Ok(())
    }

    /// A retry has its lost trial's folder, and so goes on from that checkpoint.
    pub(super) fn trial_run(&self, origin: usize, recipe: Recipe) -> Run {
        Run::new(recipe.clone())
            .knowing(self.known(&recipe))
            .folder(self.trial_folder(origin))
            .resume(true)
            .report(false)
            .interrupt(self.search.interrupt.clone())
    }

    fn known(&self, recipe: &Recipe) -> Known {
        Known {
            card: shares_card(&self.recipe, recipe).then(|| self.card.clone()),
            data: Some(self.data.clone()),
        }
    }

    fn is_first(&self, trial: &TrialRecord) -> bool {
        !self.first.is_empty()
            && self
                .first
                .iter()
                .all(|(key, value)| trial.param(key) == Some(from_toml(value.clone())))
    }

    /// The first trial is `train`'s run to the bit, so that the winner is no worse.
    pub(super) fn recipe_of(&self, trial: &TrialRecord) -> Result<Recipe> {
        let recipe = trial.params.iter().fold(self.fixed.clone(), |recipe, param| {
            recipe.set(param.name(), to_toml(param.value()))
        });
        if self.is_first(trial) {
            recipe.set("train.restore_best", self.train_restores_best)
        } else {
            recipe
        }
        .build()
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

    fn run_trial(&self, trial: &mut Trial) -> ObjectiveResult<Vec<f64>> {
        self.space.draw(self.fixed.clone(), trial)?;
        let (recipe, is_first) = (self.recipe_of(&trial.record())?, self.is_first(&trial.record()));
        let (early, late): (Vec<_>, Vec<_>) =
            self.goals.constraints.iter().partition(|it| it.quantity == PARAMETERS);
        if !early.is_empty() {
            let parameters =
                dry_run(&recipe, self.known(&recipe), false)?.0.job.params().element_count();
            early
                .iter()
                .try_for_each(|it| trial.require(&it.name(), it.excess(parameters as f64)))?;
        }

        let (val_every, device) = (recipe.settings.train.val_every, recipe.settings.device);
        let is_late = || self.search.time.is_some_and(|time| self.started.elapsed() > time);
        let mut reported: search::Result<()> = Ok(());
        let outcome = self.trial_run(trial.origin(), recipe).train_while(|values| {
            let round = val_every.map_or(values.epoch, |interval| values.step.div_ceil(interval));
            if reported.is_ok() {
                reported =
                    match trial.report(round, values.value(&self.watched).unwrap_or(f64::NAN)) {
                        Err(search::Error::Pruned { .. }) if is_first => Ok(()),
                        reported => reported,
                    };
            }
            reported.is_ok()
                && (is_first
                    || !is_late()
                    || self.study.best_trial().is_ok_and(|best| best.is_none()))
        });
        // Other workers may share the GPU, and a trial that ran out of memory has taken all of it.
        gpu::release_memory(device.resolve()?)?;
        let summary = outcome?.summary;
        reported?;
        match summary.stop_reason {
            StopReason::Interrupted => return Err(trial.give_back().into()),
            StopReason::NonFinite => return Err("training diverged".into()),
            StopReason::Requested => return Err(trial.prune().into()),
            _ => {}
        }
        for constraint in late {
            trial.set_constraint(
                &constraint.name(),
                constraint.excess(measure(&constraint.quantity, &summary)?),
            )?;
        }
        let quantities =
            [&self.watched].into_iter().chain(self.goals.objectives.iter().map(|it| &it.quantity));
        Ok(quantities.map(|name| measure(name, &summary)).collect::<Result<_>>()?)
    }
}
