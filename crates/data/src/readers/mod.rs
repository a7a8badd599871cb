//! File formats, one reader each.

mod cifar;
mod idx;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use cifar::holds_cifar;
pub use cifar::read_cifar;
pub(crate) use idx::holds_idx;
pub use idx::{read_idx, read_idx_bytes};

use crate::{Error, Images, Result};

/// A data set's own split. Both parts have the same classes and size of image.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ImageSplits {
    /// The training images.
    pub train: Images,
    /// The test images, if it has any.
    pub test: Option<Images>,
}

/// The visible files of `folder` and of those `subfolders` that it has, with lower-case names.
/// Of files with one name, that in `folder` itself hides the others.
fn files_in(folder: &Path, subfolders: &[&str]) -> Result<Vec<(String, PathBuf)>> {
    let subfolders = subfolders.iter().map(|name| folder.join(name)).filter(|path| path.is_dir());
    let mut files = Vec::new();
    for folder in std::iter::once(folder.to_owned()).chain(subfolders) {
        for entry in fs::read_dir(&folder).map_err(Error::unreadable(&folder))? {
            let entry = entry.map_err(Error::unreadable(&folder))?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if !name.starts_with('.') && !entry.path().is_dir() {
                files.push((name, entry.path()));
            }
        }
    }
    files.sort_by_cached_key(|(name, path)| (name.clone(), path.iter().count(), path.clone()));
    files.dedup_by(|a, b| a.0 == b.0);
    Ok(files)
}

fn numbered_classes(count: usize) -> Vec<String> {
    (0..count).map(|class| class.to_string()).collect()
}
