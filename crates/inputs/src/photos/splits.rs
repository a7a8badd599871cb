//! Which folders are the splits, as `train` and `seg_test/seg_test` are.

use std::path::{Path, PathBuf};

use super::walk::{Contents, holds_class_folders, name_of};
use crate::{Result, bail};

/// What the three splits may be called, in any letter case.
const SPLIT_NAMES: [&[&str]; 3] =
    [&["train", "training"], &["val", "valid", "validation"], &["test", "testing"]];

/// The folders that hold each split's class folders, relative to the data's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct SplitFolders {
    /// It is empty if the class folders lie in the data's own folder.
    pub train: PathBuf,
    /// The validation split's, if there is one with labels.
    pub val: Option<PathBuf>,
    /// The test split's, if there is one with labels.
    pub test: Option<PathBuf>,
}

/// The split with exactly this name.
pub(super) fn split_named(name: &str) -> Option<usize> {
    SPLIT_NAMES.iter().position(|names| names.contains(&name.to_lowercase().as_str()))
}

/// The one split that a word of `name` names, as in `seg_train`, `Test Set` and `val2017`.
pub(super) fn split_within(name: &str) -> Option<usize> {
    let name = name.to_lowercase();
    let words = name.split(|letter: char| !letter.is_alphabetic()).map(|word| {
        ["dataset", "set", "data", "images"]
            .iter()
            .find_map(|end| word.strip_suffix(end))
            .unwrap_or(word)
    });
    let mut splits = words.filter_map(split_named);
    splits.next().filter(|&first| splits.all(|other| other == first))
}

/// Among `folders`, those of the three splits.
pub(super) fn find_among(folders: &[PathBuf]) -> Result<[Option<PathBuf>; 3]> {
    let mut found: [Vec<&PathBuf>; 3] = Default::default();
    for folder in folders {
        // A `train` that holds images itself is a class, beside `car` and `plane`.
        if let Some(split) = split_within(&name_of(folder))
            && holds_class_folders(folder)?
        {
            found[split].push(folder);
        }
    }
    // So is a `freight_train`, unless another folder is named for another split.
    let names_several =
        folders.iter().filter_map(|folder| split_within(&name_of(folder))).any(|split| split > 0)
            && !found[0].is_empty();
    let is_exact = |folder: &&PathBuf| split_named(&name_of(folder)).is_some();
    let mut splits = [None, None, None];
    for (split, mut candidates) in splits.iter_mut().zip(found) {
        if !names_several || candidates.iter().any(is_exact) {
            candidates.retain(is_exact);
        }
        if let [first, second, ..] = candidates[..] {
            bail!(first, "{} is the same split: keep one", second.display());
        }
        *split = candidates.pop().map(|folder| unwrapped(folder)).transpose()?;
    }
    Ok(splits)
}

/// Unpacking an archive often leaves `train/train`.
fn unwrapped(folder: &Path) -> Result<PathBuf> {
    match &Contents::of(folder)?.folders[..] {
        [only] if name_of(only) == name_of(folder) && holds_class_folders(only)? => {
            Ok(only.clone())
        }
        _ => Ok(folder.to_owned()),
    }
}
