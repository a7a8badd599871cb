//! The result of a search: `best/`, any `front/`, the summary and the report.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gradkiln_search::{TrialRecord, TrialState};
use gradkiln_train::{StopReason, Summary};
use serde::Serialize;

use super::folder::FRONT;
use super::report::write_study_report;
use super::space::to_toml;
use super::worker::SearchWorker;
use crate::error::require;
use crate::files::{SUMMARY, WEIGHTS, read_json, to_json, write_json};
use crate::run::{copy_weights, note, report_again};
use crate::{Error, Result};

/// The state of a search when a launch ends. As JSON, this is its `summary.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SearchOutcome {
    /// The search's folder. The winner's run folder is `best` within it.
    #[serde(skip)]
    pub folder: PathBuf,
    /// The number of the best complete trial.
    pub best_trial: Option<usize>,
    /// Its best watched value.
    pub best_value: Option<f64>,
    /// Its searched settings, by recipe key.
    pub best_params: BTreeMap<String, serde_json::Value>,
    /// With several objectives, the trials on the Pareto front, best watched value first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub best_trials: Vec<FrontTrial>,
    /// How the trials ended.
    pub trials: TrialCounts,
    /// Whether the launch was interrupted.
    pub interrupted: bool,
}

/// A trial that no other beats in one objective without losing in another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FrontTrial {
    /// Its number.
    pub trial: usize,
    /// Its value of each objective, by name.
    pub values: BTreeMap<String, f64>,
    /// Its searched settings, by recipe key.
    pub params: BTreeMap<String, serde_json::Value>,
    /// Its run folder, within the search's.
    pub folder: String,
}

/// The numbers of trials in each final state.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct TrialCounts {
    /// Those that trained to their end.
    pub complete: usize,
    /// Those that the pruner ended.
    pub pruned: usize,
    /// Those that gave an error or diverged.
    pub failed: usize,
    /// Those whose worker died. Each was tried again.
    pub lost: usize,
    /// Those that broke a constraint before they trained.
    pub rejected: usize,
}

impl SearchOutcome {
    /// The text of `summary.json`.
    #[doc(hidden)]
    pub fn summary_json(&self) -> String {
        to_json(self)
    }
}

impl SearchWorker {
    /// Writes `best/`, `summary.json` and `report.html` for the study as it stands.
    pub fn finish(&self) -> Result<SearchOutcome> {
        let _lock = self.wait_for_folder()?;
        let (trials, best) = (self.study.trials()?, self.study.best_trial()?);
        let front =
            if self.study.directions().len() > 1 { self.study.best_trials()? } else { Vec::new() };
        if let Some(best) = &best {
            self.publish(best, &front)?;
        }

        let count = |state| trials.iter().filter(|trial| trial.state == state).count();
        let [complete, pruned, failed, lost, rejected] = [
            TrialState::Complete,
            TrialState::Pruned,
            TrialState::Failed,
            TrialState::Lost,
            TrialState::Rejected,
        ]
        .map(count);
        let params = |trial: &TrialRecord| {
            trial
                .params
                .iter()
                .map(|param| (param.name().into(), serde_json::json!(to_toml(param.value()))))
                .collect()
        };
        let on_front = |trial: &TrialRecord| FrontTrial {
            trial: trial.number,
            values: self
                .study
                .objective_names()
                .iter()
                .cloned()
                .zip(trial.values.iter().copied())
                .collect(),
            params: params(trial),
            folder: format!("{FRONT}/{:03}", trial.number),
        };
        let outcome = SearchOutcome {
            folder: self.folder.clone(),
            best_trial: best.as_ref().map(|best| best.number),
            best_value: best.as_ref().and_then(|best| best.value),
            best_params: best.as_ref().map(params).unwrap_or_default(),
            best_trials: front.iter().map(on_front).collect(),
            trials: TrialCounts { complete, pruned, failed, lost, rejected },
            interrupted: self.is_interrupted(),
        };
        write_json(&self.folder.join(SUMMARY), &outcome)?;
        write_study_report(&self.folder, &self.study, &self.watched)?;
        Ok(outcome)
    }

    /// The trial's run folder, unless an interruption keeps it from having one.
    fn trained(&self, trial: &TrialRecord) -> Result<Option<PathBuf>> {
        let folder = self.trial_folder(trial.origin());
        if !is_trained(&folder) && !self.is_interrupted() {
            note(
                self.search.verbose,
                &format!("trial {} ran elsewhere, so it is trained again here", trial.number),
            );
            self.trial_run(trial.origin(), self.recipe_of(trial)?).train()?;
            let message = format!("trial {} diverged when it was trained again", trial.number);
            require(is_trained(&folder) || self.is_interrupted(), message)?;
        }
        Ok(is_trained(&folder).then_some(folder))
    }

    /// Fills a new folder, which then takes the place of the one called `name`.
    fn replace(
        &self,
        name: &str,
        fill: impl FnOnce(&Path) -> std::io::Result<()>,
    ) -> Result<PathBuf> {
        let (partial, published) =
            (self.folder.join(format!(".{name}.partial")), self.folder.join(name));
        let remove =
            |folder: &Path| if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) };
        remove(&partial).and_then(|()| fill(&partial)).map_err(Error::unwritable(&partial))?;
        remove(&published)
            .and_then(|()| fs::rename(&partial, &published))
            .map_err(Error::unwritable(&published))?;
        Ok(published)
    }

    fn publish(&self, best: &TrialRecord, front: &[TrialRecord]) -> Result<()> {
        let folders =
            front.iter().map(|trial| Ok(self.trained(trial)?.map(|folder| (trial.number, folder))));
        if let Some(folders) =
            folders.collect::<Result<Option<Vec<_>>>>()?.filter(|all| !all.is_empty())
        {
            let copy_all = |to: &Path| {
                folders.iter().try_for_each(|(number, from)| {
                    copy_folder(from, &to.join(format!("{number:03}")))
                })
            };
            let published = self.replace(FRONT, copy_all)?;
            note(
                self.search.verbose,
                &format!("the {} trials on the front are in {}", front.len(), published.display()),
            );
        }
        let Some(source) = self.trained(best)? else { return Ok(()) };
        let published = self.replace("best", |to| copy_folder(&source, to))?;
        report_again(&published, self.recipe.registry())?;
        self.search.save.iter().try_for_each(|save| copy_weights(&published, save))?;
        note(
            self.search.verbose,
            &format!("the best trial is {}, in {}", best.number, published.display()),
        );
        Ok(())
    }
}

/// An interrupted run saves its weights too, however few steps they have had.
fn is_trained(run: &Path) -> bool {
    let is_whole = |summary: Summary| {
        !matches!(summary.stop_reason, StopReason::Interrupted | StopReason::NonFinite)
    };
    run.join(WEIGHTS).exists() && read_json(&run.join(SUMMARY)).is_ok_and(is_whole)
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { fs::copy(from, to).map(drop) }
    })
}
