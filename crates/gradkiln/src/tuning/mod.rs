//! A search over a recipe's keys, in which each trial is a run.

mod best;
mod config;
mod default_space;
mod folder;
mod goals;
mod plan;
mod report;
mod space;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use gradkiln_search::Storage;

pub use best::{FrontTrial, SearchOutcome, TrialCounts};
pub(crate) use folder::open_study;
pub(crate) use report::write_study_report;
pub use worker::SearchWorker;

use crate::{RecipeBuilder, Result};

/// Searches the recipe's `[search.space]`, or else its model's default space, for the best
/// validation value. Keys that the builder sets are fixed.
///
/// Several processes may run the same search at once. One process must not run two at once,
/// since they would share libtorch's random numbers.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    recipe: RecipeBuilder,
    folder: Option<PathBuf>,
    trials: Option<usize>,
    time: Option<Duration>,
    objectives: Vec<String>,
    constraints: Vec<String>,
    storage: Option<Storage>,
    study: String,
    sampler: Option<String>,
    pruner: String,
    save: Option<PathBuf>,
    verbose: bool,
    worker: usize,
    interrupt: Arc<AtomicBool>,
}

impl Search {
    /// A silent search of 20 trials with the default sampler and median pruning.
    pub fn new(recipe: RecipeBuilder) -> Self {
        let [study, pruner] = ["study", "median"].map(String::from);
        Self {
            recipe,
            folder: None,
            trials: None,
            time: None,
            objectives: Vec::new(),
            constraints: Vec::new(),
            storage: None,
            study,
            sampler: None,
            pruner,
            save: None,
            verbose: false,
            worker: 0,
            interrupt: Arc::default(),
        }
    }

    /// The folder of the trials and the result. By default it is in `runs/`, and is named by the
    /// fixed settings, so that the same search finds it again.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// The study's total of complete and pruned trials, over all workers and launches.
    pub fn trials(self, trials: usize) -> Self {
        Self { trials: Some(trials), ..self }
    }

    /// The time of this launch. Unless [`trials`](Self::trials) are given too, it is the only limit.
    ///
    /// A trial that is running then is pruned at its next validation, unless it is the first to train.
    pub fn time(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Adds an objective, such as `min:parameters`, `min:seconds` or `max:val/f1`.
    pub fn also(mut self, objective: impl Into<String>) -> Self {
        self.objectives.push(objective.into());
        self
    }

    /// Adds a constraint on such a quantity, as in `parameters<=50000`.
    pub fn require(mut self, constraint: impl Into<String>) -> Self {
        self.constraints.push(constraint.into());
        self
    }

    /// Where the study is kept, instead of `study.db` in the folder.
    pub fn storage(self, storage: Storage) -> Self {
        Self { storage: Some(storage), ..self }
    }

    /// The study's name in the storage.
    pub fn study(self, name: impl Into<String>) -> Self {
        Self { study: name.into(), ..self }
    }

    /// The sampler, by its name. By default a stored study keeps its own.
    pub fn sampler(self, name: impl Into<String>) -> Self {
        Self { sampler: Some(name.into()), ..self }
    }

    /// The pruner, by its name.
    pub fn pruner(self, name: impl Into<String>) -> Self {
        Self { pruner: name.into(), ..self }
    }

    /// A file that gets a copy of the winner's weights.
    pub fn save(self, path: impl Into<PathBuf>) -> Self {
        Self { save: Some(path.into()), ..self }
    }

    /// Whether to show each trial and the best so far on standard error.
    pub fn verbose(self, verbose: bool) -> Self {
        Self { verbose, ..self }
    }

    /// A flag for a signal handler to set. The running trial is then saved, for the next launch.
    pub fn interrupt(self, interrupt: Arc<AtomicBool>) -> Self {
        Self { interrupt, ..self }
    }

    /// This process's number among the workers of its machine, from 0. Unless the recipe names a
    /// device, the workers take the machine's GPUs in turn.
    #[doc(hidden)]
    pub fn worker(self, worker: usize) -> Self {
        Self { worker, ..self }
    }

    /// Checks the recipe, the space and the data, and opens the study as one of `workers`
    /// processes that share this machine's cores.
    #[doc(hidden)]
    pub fn join(self, workers: usize) -> Result<SearchWorker> {
        SearchWorker::join(self, workers)
    }

    /// Runs trials until the study has them all, and writes `best/`, the summary and the report.
    pub fn run(self) -> Result<SearchOutcome> {
        let worker = self.join(1)?;
        worker.describe();
        worker.work()?;
        worker.finish()
    }
}
