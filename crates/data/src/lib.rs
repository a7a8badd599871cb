//! Data sets, seeded splits, augmentation, and the loader that turns a data set into batches.
//!
//! [`DataKind::of`] tells which reader a path needs: [`read_idx`], [`read_cifar`], [`photos`],
//! [`table`], [`npz`] or [`bytes`]. They parse files with [`inputs`], which needs no libtorch.
//! For any other source, implement [`Dataset`].
//!
//! ```
//! use gradkiln_data::{Arrays, Loader, ndarray};
//!
//! let inputs = ndarray::Array2::<f32>::zeros((10, 3));
//! let labels = ndarray::Array1::from_iter(0..10_i64);
//! let loader = Loader::new(Arrays::from_ndarray(&inputs, &labels)?, 4)?.shuffled(0);
//!
//! let mut sizes = Vec::new();
//! for batch in loader.epoch(1) {
//!     let (inputs, _labels) = batch?;
//!     sizes.push(inputs.size()[0]);
//! }
//! assert_eq!(sizes, [4, 4, 2]);
//! # Ok::<(), gradkiln_data::Error>(())
//! ```

pub mod bytes;
pub mod npz;
pub mod photos;
pub mod samplers;
pub mod table;
pub mod text;

mod arrays;
mod augment;
mod batch;
mod collate;
mod combine;
mod dataset;
mod error;
mod images;
mod loader;
mod mapped;
mod mix;
mod order;
mod split;
mod stream;

pub use arrays::Arrays;
pub use augment::Augment;
pub use batch::Batch;
pub use collate::{Collated, Padded};
pub use combine::{ExampleWeights, Zipped};
pub use dataset::{Dataset, Draw};
pub use error::{Error, Result};
pub use gradkiln_backend::{self as backend, ndarray, tch};
pub use gradkiln_inputs::{self as inputs, DataKind, TaskKind};
pub use images::{ImageSplits, Images, read_cifar, read_idx};
pub use loader::{Loader, Pass};
pub use mapped::MappedArray;
pub use mix::{Mix, Mixed};
pub use samplers::Sampler;
pub use split::{Split, assign_folds, split_by_class, split_by_group, split_by_order, split_rows};
pub use stream::Stream;
#[doc(hidden)]
pub use {loader::LoaderIdentity, stream::StreamPosition};
