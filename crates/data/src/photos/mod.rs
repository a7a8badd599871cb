//! Picture files of any size, in one folder for each class, decoded as they are needed.
//!
//! ```no_run
//! use gradkiln_data::Loader;
//! use gradkiln_data::photos::{self, Preprocess, RandomCrop};
//!
//! let found = photos::scan("flowers")?;
//! let all = found.train.preprocessed(Preprocess::default().height(160).width(160))?;
//! let (train, val) = all.split(0.2, 0)?;
//! let train = Loader::new(train.augmented(RandomCrop::default())?, 32)?.shuffled(0);
//! # Ok::<(), gradkiln_data::Error>(())
//! ```

mod dataset;
mod decode;
mod folders;
mod preprocess;
mod random_crop;
mod thumbnail;
mod walk;
mod workers;

pub use dataset::Photos;
pub use folders::{PhotoSplits, list, scan, scan_against};
pub use preprocess::{Interpolation, Preprocess};
pub use random_crop::RandomCrop;
pub(crate) use thumbnail::encode_png;
pub use thumbnail::thumbnail;
pub(crate) use walk::holds_class_folders;
