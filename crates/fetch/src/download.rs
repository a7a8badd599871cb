//! Everything that needs the `download` feature.
//!
//! `data_set` and `libtorch` say what to get. Both go through `cache`, which publishes a folder once
//! it is complete, and `remote`, which gets one verified file from a mirror or its origin. `hub` keeps
//! models in another cache, whose layout is that of the hub's own client.

mod api;
mod archive;
mod cache;
mod checksum;
mod compiler;
mod credentials;
mod data_set;
mod error;
mod fetcher;
mod http;
mod hub;
mod libtorch;
mod progress;
mod remote;
mod retry_after;
mod setup;
#[cfg(test)]
mod tests;

pub use api::JsonApi;
pub use compiler::check_compiler;
pub use data_set::DataSet;
pub use error::{Error, Result};
pub use fetcher::Fetcher;
pub use libtorch::Flavor;
pub use setup::{LINK, Setup};
