//! Image files of any size, in one folder for each class, decoded as they are needed.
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
mod preprocess;
mod random_crop;
mod workers;

use std::path::Path;

#[doc(inline)]
pub use gradkiln_backend::internal::{CropMode, Interpolation};
use gradkiln_inputs::photos as plain;
pub use gradkiln_inputs::photos::SplitFolders;

use crate::Result;
pub use dataset::Photos;
pub use preprocess::Preprocess;
pub use random_crop::RandomCrop;

/// The `train`, `val` and `test` photos of a folder, with `notes` on what was left out.
pub type PhotoSplits = plain::PhotoSplits<Photos>;

/// Finds the images in a folder of class folders, or of `train`, `val` and `test` with those below.
pub fn scan(folder: impl AsRef<Path>) -> Result<PhotoSplits> {
    Ok(plain::scan(folder)?.map(Photos::new))
}

/// Finds the images of an earlier [`scan`] again, by its `folders` and `classes`.
pub fn scan_splits(
    folder: impl AsRef<Path>,
    folders: &SplitFolders,
    classes: &[String],
) -> Result<PhotoSplits> {
    Ok(plain::scan_splits(folder, folders, classes)?.map(Photos::new))
}

/// Finds the images in class folders that must be among `classes`, with notes on what was left out.
pub fn scan_against(folder: impl AsRef<Path>, classes: &[String]) -> Result<(Photos, Vec<String>)> {
    let (files, notes) = plain::scan_against(folder, classes)?;
    Ok((Photos::new(files), notes))
}

/// One file, or the images at any depth in a folder, unlabelled, with notes on what was left out.
pub fn list(path: impl AsRef<Path>) -> Result<(Photos, Vec<String>)> {
    let (files, notes) = plain::list(path)?;
    Ok((Photos::new(files), notes))
}
