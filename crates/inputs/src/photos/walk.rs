//! Finding the image files in a folder, in the same order on every file system.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::decode::format_of;
use crate::{Error, Result, ensure, natural_order};

const EXTENSIONS: [&str; 7] = ["jpg", "jpeg", "jpe", "jfif", "png", "webp", "bmp"];

/// What systems leave in folders, besides names that start with a dot.
const SYSTEM_FILES: [&str; 5] = ["__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"];

/// A file with the extension or the signature of an image.
#[derive(Clone, Debug)]
pub struct ImageFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its length.
    pub bytes: u64,
}

/// The visible entries of a folder, each list in natural order.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) folders: Vec<PathBuf>,
    pub(super) images: Vec<ImageFile>,
    pub(super) other_files: Vec<PathBuf>,
}

impl Contents {
    /// What lies directly in `folder`.
    pub(super) fn of(folder: &Path) -> Result<Self> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder).map_err(Error::unreadable(folder))? {
            let path = entry.map_err(Error::unreadable(folder))?.path();
            let name = name_of(&path);
            if !name.starts_with('.') && !SYSTEM_FILES.contains(&name.to_lowercase().as_str()) {
                entries.push((name, path));
            }
        }
        entries.sort_by(|a, b| natural_order::compare(&a.0, &b.0).then_with(|| a.1.cmp(&b.1)));

        let mut contents = Self::default();
        for (_, path) in entries {
            match fs::metadata(&path) {
                Ok(entry) if entry.is_dir() => contents.folders.push(path),
                Ok(entry) if entry.is_file() && (has_extension(&path) || has_signature(&path)) => {
                    contents.images.push(ImageFile { path, bytes: entry.len() });
                }
                // A dangling link is a broken image, to be named like any other.
                Err(_) if has_extension(&path) => {
                    contents.images.push(ImageFile { path, bytes: 0 })
                }
                _ => contents.other_files.push(path),
            }
        }
        Ok(contents)
    }

    /// The files at any depth under `folder`.
    pub(super) fn under(folder: &Path) -> Result<Self> {
        let mut contents = Self::default();
        contents.descend(folder, &mut Vec::new())?;
        Ok(contents)
    }

    fn descend(&mut self, folder: &Path, ancestors: &mut Vec<PathBuf>) -> Result<()> {
        let real = folder.canonicalize().map_err(Error::unreadable(folder))?;
        let is_loop = ancestors.iter().any(|ancestor| ancestor.starts_with(&real));
        ensure!(!is_loop, folder, "this link leads back to a folder that holds it");
        let Self { folders, images, other_files } = Self::of(folder)?;
        self.images.extend(images);
        self.other_files.extend(other_files);
        ancestors.push(real);
        folders.iter().try_for_each(|inner| self.descend(inner, ancestors))?;
        ancestors.pop();
        Ok(())
    }
}

/// Whether any folder in `folder` has an image under it.
pub fn holds_class_folders(folder: &Path) -> Result<bool> {
    for inner in Contents::of(folder)?.folders {
        if !Contents::under(&inner)?.images.is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The last part of `path` with its accents composed, which macOS stores apart.
pub(super) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().nfc().collect()
}

fn has_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn has_signature(path: &Path) -> bool {
    let mut start = [0; 18];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && format_of(&start).is_some()
}
