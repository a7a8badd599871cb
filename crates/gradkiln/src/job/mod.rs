//! A job makes a task and its data from a recipe. A run does the rest, and knows no job by name.

mod budget;
mod data_cache;
mod network;
mod prepared;
mod pretrained;
mod setup;
mod splits;
mod transformer;

use std::path::Path;

use gradkiln_data::Loader;
use gradkiln_report::{Baseline, Importance, Scores};
use gradkiln_train::{Task, TaskResult};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use budget::{BUDGET, Budget};
pub(crate) use data_cache::{DataCache, SharedDataset};
pub(crate) use gradkiln_data::inputs::card::Card;
pub(crate) use network::{Network, NetworkConfig, Networks};
pub(crate) use prepared::{AnyJob, Prepared};
pub(crate) use pretrained::{Found, ModelSource, TextModel, Use};
pub(crate) use setup::Launch;
pub use setup::Setup;
pub(crate) use splits::Mapped;
pub use splits::Splits;
pub(crate) use transformer::TransformerCard;

/// The result of a job's own code, in which `?` works on any error.
pub type JobResult<T> = TaskResult<T>;

/// What a [`Job`]'s task gets for one step.
type BatchOf<J> = <<J as Job>::Task as Task>::Batch;

/// A kind of run. Its fields are the keys of a recipe's `[job]`: `--set job.margin=0.5` sets one,
/// and `[search.space]` searches it.
///
/// Add it to a [`Registry`](crate::Registry), and it has the flags, the run folder, resuming, several
/// processes, the report and the search. The manual's `jobs.md` has an example.
pub trait Job: Default + Serialize + DeserializeOwned + 'static {
    /// The model, and how a batch becomes its loss.
    type Task: Task + 'static;

    /// Reads the data and builds the model, in every launch and every process of a run.
    ///
    /// libtorch is seeded before the call. Any other randomness has to come from [`Setup::seed`].
    fn prepare(&self, setup: &mut Setup) -> JobResult<(Self::Task, Splits<BatchOf<Self>>)>;

    /// The built-in recipe to start from, if a command names neither a recipe nor a model.
    #[doc(hidden)]
    fn base_recipe(_source: &str, _has_target: bool) -> crate::Result<&'static str> {
        Ok("plain")
    }

    /// Scores the trained model on the held-out `split`, for the report.
    #[doc(hidden)]
    fn review(
        _task: &Self::Task,
        _batches: &Loader<BatchOf<Self>>,
        _split: &str,
    ) -> crate::Result<Review> {
        Ok(Review::default())
    }

    /// Adds files of its own to the `folder` of a run that has ended.
    #[doc(hidden)]
    fn write_files(
        _task: &Self::Task,
        _val: &Loader<BatchOf<Self>>,
        _folder: &Path,
    ) -> crate::Result<()> {
        Ok(())
    }
}

/// A job's part of the report.
#[doc(hidden)]
#[derive(Default)]
pub struct Review {
    pub(crate) scores: Vec<Scores>,
    pub(crate) baselines: Vec<Baseline>,
    pub(crate) importances: Vec<Importance>,
    /// They are shown when the run ends, too.
    pub(crate) warnings: Vec<String>,
}

gradkiln_backend::debug_fields!([] Review { warnings });
