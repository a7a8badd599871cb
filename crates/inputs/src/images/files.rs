use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The visible files of `folder` and of those `subfolders` that it has, with lower-case names.
/// Of files with one name, that in `folder` itself hides the others.
pub(super) fn files_in(folder: &Path, subfolders: &[&str]) -> Result<Vec<(String, PathBuf)>> {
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
