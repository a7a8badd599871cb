//! Hyperparameter search for any Rust closure, in studies that Optuna can open.
//!
//! A [`Study`] calls an objective with one [`Trial`] after another. The objective asks for
//! parameters as it runs, so the space can branch:
//!
//! ```
//! use gradkiln_search::{Storage, Study, choice, float, int};
//!
//! let study = Study::builder(Storage::memory()).open()?;
//! study.optimize(100, |trial| {
//!     let rate = trial.suggest("rate", float(1e-5..=1.0).log())?;
//!     let penalty = match trial.suggest("model", choice(["linear", "mlp"]))? {
//!         "mlp" => 64.0 / trial.suggest("width", int(64..=512).log())? as f64,
//!         _ => 2.0,
//!     };
//!     Ok((rate.log10() + 3.0).powi(2) + penalty)
//! })?;
//!
//! let best = study.best_trial()?.expect("a trial has completed");
//! assert_eq!(best.param("model"), Some("mlp".into()));
//! # Ok::<(), gradkiln_search::Error>(())
//! ```
//!
//! One of the [`samplers`] picks the values, and one of the [`pruners`] stops unpromising trials early.
//! In a database (see [`Storage`]) a study outlives its process, and many workers can share it.

pub mod pruners;
pub mod samplers;

mod distribution;
mod duplicates;
mod error;
mod hypervolume;
mod importance;
mod options;
mod range;
mod ranking;
mod record;
mod scale;
mod seed;
mod space;
mod storage;
mod study;
mod value;

pub use distribution::Distribution;
pub use error::{Error, ObjectiveResult, Result};
pub use importance::importances;
pub use range::{FloatRange, IntRange, float, int};
pub use record::{Direction, Param, TrialRecord, TrialState};
pub use space::{Choice, Space, choice};
pub use storage::Storage;
pub use study::{Event, Limits, StopReason, Study, StudyBuilder, Summary, Trial};
pub use value::Value;

/// An attribute of a study or a trial.
pub type Json = serde_json::Value;
