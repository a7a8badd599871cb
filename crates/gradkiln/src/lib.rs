//! Train neural networks on libtorch, with PyTorch's numbers and runs that survive being killed.
//!
//! This crate is the front door. It re-exports the others, for a model and a loop of your own (see
//! `examples/mnist.rs`), and it turns a [`Recipe`] into a [`Run`], as the `gradkiln` command does:
//!
//! ```
//! use gradkiln::{Model, Recipe, Run};
//!
//! # let scratch = tempfile::tempdir().unwrap();
//! # let folder = scratch.path();
//! let recipe = Recipe::builder().set("model.name", "mlp").set("train.epochs", 2).build()?;
//! let summary = Run::new(recipe).folder(folder).train()?.summary;
//! assert!(summary.value("test/accuracy")? > 0.7);
//!
//! let model = Model::open(folder)?;
//! assert_eq!(model.classes()[9], "Ankle boot");
//! # Ok::<(), gradkiln::Error>(())
//! ```
//!
//! A [`Job`], a network or an optimizer of your own gets all of that from a [`Registry`].
//!
//! Every package with a program or test that uses it needs `gradkiln_fetch::link_libtorch()` in its
//! build script, so that it finds libtorch when it starts.

// Each module uses only those above it.
mod error;
mod files;
mod mlflow;

mod recipe;

mod job;

mod jobs;

mod registry;

mod stored;

mod run;

mod model;
mod tuning;

mod doctor;
mod report;

pub use doctor::{Diagnosis, doctor};
pub use error::{Error, Result};
pub use gradkiln_backend::collectives::{Cluster, World};
pub use gradkiln_backend::{
    self as backend, Device, Kind, Onnx, Params, Tensor, autograd, ndarray, options, tch,
};
pub use gradkiln_search as search;
#[doc(hidden)]
pub use job::Review;
pub use job::{Job, JobResult, Setup, Splits};
pub use jobs::{Data, Inputs, image_data_set};
pub use mlflow::Mlflow;
pub use model::{Evaluation, Model, Prediction, Predictions, Prompt, Sampling};
pub use recipe::values::WatchMode;
pub use registry::{Recipe, RecipeBuilder, Registry};
pub use report::{Report, write_lr_plot, write_report, write_report_with};
pub use run::{Run, RunOutcome};
#[doc(hidden)]
pub use tuning::SearchWorker;
pub use tuning::{FrontTrial, Search, SearchOutcome, TrialCounts};
pub use {
    gradkiln_data as data, gradkiln_metrics as metrics, gradkiln_models as models,
    gradkiln_optim as optim, gradkiln_train as train,
};

/// The names that a program with its own task needs most.
pub mod prelude {
    pub use gradkiln_backend::collectives::Cluster;
    pub use gradkiln_backend::{Device, DeviceChoice, Kind, Module, ModuleT, Params, Tensor};
    pub use gradkiln_data::Loader;
    pub use gradkiln_models::cross_entropy;
    pub use gradkiln_optim::Optimizer;
    pub use gradkiln_optim::schedules::Schedule;
    pub use gradkiln_train::sinks::Terminal;
    pub use gradkiln_train::{Context, Task, TaskResult, Trainer};

    pub use crate::{Job, JobResult, Registry, Setup, Splits};
}

/// The manual's examples are compiled and run with the tests.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/clusters.md")]
    struct Clusters;
    #[doc = include_str!("../../../docs/data.md")]
    struct Data;
    #[doc = include_str!("../../../docs/gpus.md")]
    struct Gpus;
    #[doc = include_str!("../../../docs/metrics.md")]
    struct Metrics;
    #[doc = include_str!("../../../docs/text.md")]
    struct Text;
    #[doc = include_str!("../../../docs/models.md")]
    struct Models;
    #[doc = include_str!("../../../docs/optimizers.md")]
    struct Optimizers;
    #[doc = include_str!("../../../docs/python.md")]
    struct Python;
    #[doc = include_str!("../../../docs/autograd.md")]
    struct Autograd;
    #[doc = include_str!("../../../docs/batches.md")]
    struct Batches;
    #[doc = include_str!("../../../docs/inspecting.md")]
    struct Inspecting;
    #[doc = include_str!("../../../docs/search.md")]
    struct Search;
    #[doc = include_str!("../../../docs/trainer.md")]
    struct Trainer;
}
