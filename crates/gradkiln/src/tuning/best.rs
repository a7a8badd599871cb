//! The result of a search: `best/`, the summary and the report.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gradkiln_search::{TrialRecord, TrialState};
use gradkiln_train::{StopReason, Summary};
use serde::Serialize;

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
    /// How the trials ended.
    pub trials: TrialCounts,
    /// Whether the launch was interrupted.
    pub interrupted: bool,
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
        if let Some(best) = &best {
            self.publish(best)?;
        }

        let count = |state| trials.iter().filter(|trial| trial.state == state).count();
        let [complete, pruned, failed, lost] =
            [TrialState::Complete, TrialState::Pruned, TrialState::Failed, TrialState::Lost]
                .map(count);
        let params = best.iter().flat_map(|best| &best.params);
        let outcome = SearchOutcome {
            folder: self.folder.clone(),
            best_trial: best.as_ref().map(|best| best.number),
            best_value: best.as_ref().and_then(|best| best.value),
            best_params: params
                .map(|param| (param.name().into(), serde_json::json!(to_toml(param.value()))))
                .collect(),
            trials: TrialCounts { complete, pruned, failed, lost },
            interrupted: self.is_interrupted(),
        };
        write_json(&self.folder.join(SUMMARY), &outcome)?;
        write_study_report(&self.folder, &self.study, &self.watched)?;
        Ok(outcome)
    }

    fn publish(&self, best: &TrialRecord) -> Result<()> {
        let source = self.trial_folder(best.origin());
        if !is_trained(&source) {
            if self.is_interrupted() {
                return Ok(());
            }
            note(
                self.search.verbose,
                &format!("trial {} ran elsewhere, so it is trained again here", best.number),
            );
            let mut recipe = self.fixed.clone();
            for param in &best.params {
                recipe = recipe.set(param.name(), to_toml(param.value()));
            }
            self.trial_run(best.origin(), recipe.build()?).train()?;
            if !is_trained(&source) {
                let message = format!("trial {} diverged when it was trained again", best.number);
                return require(self.is_interrupted(), message);
            }
        }

        let (partial, published) = (self.folder.join(".best.partial"), self.folder.join("best"));
        let remove =
            |folder: &Path| if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) };
        remove(&partial)
            .and_then(|()| copy_folder(&source, &partial))
            .map_err(Error::unwritable(&partial))?;
        remove(&published)
            .and_then(|()| fs::rename(&partial, &published))
            .map_err(Error::unwritable(&published))?;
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
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if from.is_dir() { copy_folder(&from, &to) } else { fs::copy(from, to).map(drop) }
    })
}
