//! Gets libtorch and data sets onto a machine, and links programs so that they find libtorch.
//!
//! Every package with a binary, test, example or benchmark that uses libtorch needs one line in the
//! `main` of its `build.rs`:
//!
//! ```no_run
//! gradkiln_fetch::link_libtorch();
//! ```
//!
//! That much has no dependencies. The `download` feature adds `Fetcher`, which keeps verified copies
//! of libtorch and of well-known data sets in the user's cache, and the `gradkiln-setup` program.

#![forbid(unsafe_code)]

#[cfg(feature = "download")]
mod download;
mod libtorch;
mod link;

#[cfg(feature = "download")]
pub use download::{DataSet, Error, Fetcher, Flavor, check_compiler};
pub use libtorch::{LIBTORCH_VERSION, Libtorch, LibtorchError};
pub use link::link_libtorch;
