//! A recipe carried out in a run folder.

mod folder;
mod launch;
mod optimizer;
mod prepare;
mod probes;
mod ranks;
mod report;
mod resume;
mod save;
mod training;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use gradkiln_backend::Device;
use gradkiln_backend::collectives::World;
use gradkiln_optim::groups::Group;
use gradkiln_train::{Summary, Values};

pub(crate) use prepare::{Known, PreparedJob, prepare};
pub(crate) use report::report_again;
pub(crate) use save::{check_save, copy_weights};
use training::Training;

use crate::files::to_json;
use crate::job::Launch;
use crate::{Mlflow, Recipe, Result};

/// Trains a [`Recipe`], and keeps the logs, checkpoints and model in a folder.
#[must_use]
pub struct Run {
    recipe: Recipe,
    folder: Option<PathBuf>,
    resume: bool,
    known: Known,
    save: Option<PathBuf>,
    verbose: bool,
    writes_report: bool,
    profile: bool,
    mlflow: Option<Mlflow>,
    interrupt: Arc<AtomicBool>,
    when_ready: Option<Box<dyn FnOnce()>>,
    world: World,
}

gradkiln_backend::debug_fields!([] Run { recipe, folder, resume });

/// A run that has come to an end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOutcome {
    /// The run folder.
    pub folder: PathBuf,
    /// How it ended. A run that diverged or was interrupted has an outcome too.
    pub summary: Summary,
}

impl RunOutcome {
    /// The text of `summary.json`.
    #[doc(hidden)]
    pub fn summary_json(&self) -> String {
        to_json(&self.summary)
    }
}

impl Run {
    /// A silent run in a new folder under `runs/`.
    pub fn new(recipe: Recipe) -> Self {
        Self {
            recipe,
            folder: None,
            resume: false,
            known: Known::default(),
            save: None,
            verbose: false,
            writes_report: true,
            profile: false,
            mlflow: None,
            interrupt: Arc::default(),
            when_ready: None,
            world: World::alone(),
        }
    }

    /// The run folder. One that holds a run is refused, unless resuming.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Whether to start, go on, or find the work done, as the folder's contents call for.
    ///
    /// A run that goes on takes each setting that its recipe does not give from the folder.
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    pub(crate) fn knowing(self, known: Known) -> Self {
        Self { known, ..self }
    }

    /// A file that gets a copy of the final weights.
    pub fn save(self, path: impl Into<PathBuf>) -> Self {
        Self { save: Some(path.into()), ..self }
    }

    /// Whether to show notes and progress on standard error.
    pub fn verbose(self, verbose: bool) -> Self {
        Self { verbose, ..self }
    }

    /// Whether to write `report.html` at the end, which scores the held-out data once more.
    pub fn report(self, writes_report: bool) -> Self {
        Self { writes_report, ..self }
    }

    /// Whether a [`verbose`](Self::verbose) run ends by showing where the time of its steps went.
    pub fn profile(self, profile: bool) -> Self {
        Self { profile, ..self }
    }

    /// Also sends the values to MLflow, under the folder's name and with the recipe's settings.
    pub fn mlflow(self, mlflow: Mlflow) -> Self {
        Self { mlflow: Some(mlflow), ..self }
    }

    /// A flag for a signal handler to set. The run then saves a checkpoint and stops.
    pub fn interrupt(self, interrupt: Arc<AtomicBool>) -> Self {
        Self { interrupt, ..self }
    }

    /// Calls `ready` once the data is downloaded and read, which the interrupt flag does not cut
    /// short. That is the time to install a signal handler.
    #[doc(hidden)]
    pub fn when_ready(self, ready: impl FnOnce() + 'static) -> Self {
        Self { when_ready: Some(Box::new(ready)), ..self }
    }

    /// The processes that share each batch. All must train the same recipe. Only rank 0 prints
    /// and uses the folder, and all get its outcome.
    pub fn world(self, world: &World) -> Self {
        Self { world: world.clone(), ..self }
    }

    /// The parameter groups that training would use.
    pub fn groups(&self) -> Result<Vec<Group>> {
        let (_, groups) = dry_run(&self.recipe, Known::default(), self.verbose)?;
        Ok(groups)
    }

    /// Trains and tests the model. Bad settings and data are refused before anything is written.
    pub fn train(self) -> Result<RunOutcome> {
        self.train_while(|_| true)
    }

    /// As [`train`](Self::train), but stops after a validation for which `keep_going` returns false.
    pub fn train_while(self, mut keep_going: impl FnMut(&Values) -> bool) -> Result<RunOutcome> {
        let world = self.world.clone();
        let outcome = if world.is_main() {
            self.launch(&mut keep_going)
        } else {
            self.launch_other_rank(&mut keep_going)
        };
        outcome.inspect_err(|error| _ = world.abandon(error))
    }

    /// Prepares the job, and then calls `when_ready`.
    fn prepare(&mut self, launch: Launch) -> Result<PreparedJob> {
        let prepared = prepare(&self.recipe, std::mem::take(&mut self.known), launch)?;
        // Pinned, so that `config.toml` repeats the run.
        self.recipe.settings.model.commit = prepared.card.get("commit")?;
        if let Some(ready) = self.when_ready.take() {
            ready();
        }
        Ok(prepared)
    }

    fn note(&self, text: &str) {
        note(self.verbose, text);
    }
}

/// Builds all that training needs, on the CPU and without writing anything.
pub(crate) fn dry_run(
    recipe: &Recipe,
    known: Known,
    verbose: bool,
) -> Result<(PreparedJob, Vec<Group>)> {
    let launch = Launch { device: Device::Cpu, verbose, loads_weights: false };
    let prepared = prepare(recipe, known, launch)?;
    let groups = Training::of(recipe, &prepared, Some(1))?.optimizer.groups().to_vec();
    Ok((prepared, groups))
}

pub(crate) fn note(verbose: bool, text: &str) {
    if verbose {
        // In one write, as workers share the stream. A closed pipe is no reason to lose a run.
        let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
    }
}
