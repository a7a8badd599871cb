//! One training loop, which the caller holds: stopping, checkpoints and logs without callbacks.
//!
//! A [`Task`] turns a batch into a loss. A [`Trainer`] holds the settings, and starts a [`Fit`]
//! that you advance by epoch or by step, with plain Rust in between.
//!
//! ```
//! use gradkiln_train::data::{Arrays, Loader};
//! use gradkiln_train::optim::{Optimizer, rules::Sgd};
//! use gradkiln_train::{Context, Params, Task, TaskResult, Tensor, Trainer, tch::Device};
//!
//! struct Line {
//!     params: Params,
//!     slope: Tensor,
//! }
//!
//! impl Task for Line {
//!     type Batch = (Tensor, Tensor);
//!
//!     fn params(&self) -> &Params {
//!         &self.params
//!     }
//!
//!     fn step(&mut self, (x, y): &Self::Batch, _cx: &mut Context) -> TaskResult<Tensor> {
//!         Ok((x * &self.slope - y).square().mean(None))
//!     }
//! }
//!
//! # fn main() -> TaskResult<()> {
//! let mut params = Params::new(Device::Cpu);
//! let slope = params.root().parameter("slope", &Tensor::from(0.0_f32))?;
//! let mut optimizer = Optimizer::builder(Sgd::default()).lr(0.1).build(&params)?;
//! let x = Tensor::from_slice(&[1.0_f32, 2.0]);
//! let train = Loader::new(Arrays::new(&x, &(&x * 3.0))?, 2)?;
//!
//! let (mut task, mut trainer) = (Line { params, slope }, Trainer::new().max_epochs(50));
//! let mut fit = trainer.fit(&mut task, &mut optimizer, &train, None)?;
//! while let Some(epoch) = fit.next_epoch()? {
//!     if epoch.value("train/loss")? < 1e-6 {
//!         fit.stop();
//!     }
//! }
//! assert!(fit.finish()?.epochs < 50);
//! # Ok(())
//! # }
//! ```

pub mod sinks;

mod checkpoints;
mod context;
mod error;
mod fit;
#[doc(hidden)]
pub mod format_1;
mod identity;
mod optimizers;
mod picture;
mod probes;
mod profile;
mod record;
mod settings;
mod stopping;
mod summary;
mod task;
mod trainer;
mod validation;

pub use checkpoints::Checkpoints;
pub use context::{Context, Logger, Number, Per, Stage};
pub use error::{Error, Result};
pub use fit::Fit;
pub use gradkiln_backend::{self as backend, Params, Precision, State, Tensor, tch};
pub use optimizers::Optimizers;
pub use picture::Picture;
pub use probes::{LrCurve, LrRange};
pub use profile::{Phase, Profile};
pub use record::{Plan, Record, Values, ValuesKind};
pub use settings::Every;
pub use stopping::{GrowingPatience, NoImprovement, Stop, Watch};
pub use summary::{Examples, StopReason, Summary};
pub use task::{Task, TaskResult};
pub use trainer::Trainer;
pub use validation::Validation;
pub use {gradkiln_data as data, gradkiln_metrics as metrics, gradkiln_optim as optim};
