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
//! of well-known data sets and pretrained models in the user's cache. The `setup` feature adds the
//! `gradkiln-setup` program, which does so for libtorch and writes the line above.

#![forbid(unsafe_code)]

#[cfg(feature = "download")]
mod download;
mod libtorch;
mod link;

#[cfg(feature = "download")]
#[doc(hidden)]
pub use download::JsonApi;
#[cfg(feature = "download")]
pub use download::{DataSet, Error, Fetcher, Result};
#[doc(hidden)]
pub use libtorch::{Libtorch, LibtorchError, Release};
pub use link::link_libtorch;

/// What `gradkiln-setup` and the xtask share. It is not part of the API, and may change.
#[cfg(feature = "download")]
#[doc(hidden)]
pub mod setup {
    pub use crate::download::{Flavor, LINK, Setup, check_compiler};
}
