//! Picture files of any size, in one folder for each class, decoded as they are needed.
//!
//! ```
//! use gradkiln_data::Loader;
//! use gradkiln_data::photos::{self, Preprocess, RandomCrop};
//!
//! # let folder = tempfile::tempdir()?;
//! # for class in ["daisy", "rose"].map(|name| folder.path().join(name)) {
//! #     std::fs::create_dir(&class)?;
//! #     (0..5).try_for_each(|n| image::RgbImage::new(8, 8).save(class.join(format!("{n}.png"))))?;
//! # }
//! let found = photos::scan(&folder)?;
//! let all = found.train.preprocessed(Preprocess::default().height(32).width(32))?;
//! assert_eq!(all.classes(), ["daisy", "rose"]);
//!
//! let (train, val) = all.split(0.2, 0)?;
//! let train = Loader::new(train.augmented(RandomCrop::default())?, 4)?.shuffled(0);
//! let (pixels, labels) = train.epoch(1).next().unwrap()?;
//! assert_eq!(pixels.size(), [4, 3, 32, 32]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dataset;
mod decode;
mod folders;
mod levels;
mod preprocess;
mod random_crop;
mod splits;
mod thumbnail;
mod walk;
mod workers;

pub use dataset::Photos;
pub use folders::{PhotoSplits, list, scan, scan_against, scan_splits};
#[doc(inline)]
pub use gradkiln_backend::internal::{CropMode, Interpolation};
pub use preprocess::Preprocess;
pub use random_crop::RandomCrop;
pub use splits::SplitFolders;
pub(crate) use thumbnail::encode_png;
#[doc(hidden)]
pub use walk::holds_class_folders;
