//! Which study a search's folder belongs to. Trials' folders go by number, so two cannot share one.

use std::path::Path;

use gradkiln_search::{Storage, Study};
use serde::{Deserialize, Serialize};

use super::Search;
use crate::error::require;
use crate::files::{CONFIG, REPORT, SEARCH, SUMMARY, read_json, write_json};
use crate::{Error, Result};

pub(super) const DEFAULT_STORAGE: &str = "study.db";
pub(super) const FRONT: &str = "front";

/// `search.json`.
#[derive(Serialize, Deserialize)]
pub(super) struct SearchFile {
    study: String,
    id: String,
    watched: String,
    /// An address without its password, or a path, which if relative starts from the folder.
    storage: String,
}

impl SearchFile {
    /// Refuses what can be refused before the study is opened, and perhaps made.
    pub(super) fn check_free(folder: &Path, search: &Search) -> Result<()> {
        // Another worker may be starting, and it writes this file before any of these.
        let in_the_way =
            [CONFIG, SUMMARY, REPORT, "best", FRONT, "trials"].map(|name| folder.join(name));
        let in_the_way = in_the_way.into_iter().find(|path| path.exists());
        match (Self::read(folder)?, in_the_way) {
            (Some(stored), _)
                if stored.storage == DEFAULT_STORAGE
                    && search.storage.is_none()
                    && !folder.join(DEFAULT_STORAGE).exists() =>
            {
                Err(Error::bad_file(
                    &folder.join(DEFAULT_STORAGE),
                    "it is gone: put it back, or choose another `--out`",
                ))
            }
            (Some(stored), _) => {
                let has_storage = search.storage.is_some() || stored.storage == DEFAULT_STORAGE;
                require(stored.study == search.study && has_storage, stored.refusal(folder))
            }
            (None, Some(path)) => Err(Error::bad_file(
                &path,
                "a search in this folder could replace it: choose another `--out`",
            )),
            (None, None) => Ok(()),
        }
    }

    /// The caller has to hold the folder's lock.
    pub(super) fn write(folder: &Path, search: &Search, id: String, watched: &str) -> Result<()> {
        let storage = search
            .storage
            .as_ref()
            .map_or(DEFAULT_STORAGE.into(), |storage| address(storage, folder));
        let new = Self { study: search.study.clone(), id, watched: watched.into(), storage };
        match Self::read(folder)? {
            Some(stored) if stored.id != new.id => Err(Error::BadInput(stored.refusal(folder))),
            Some(stored) if stored.storage == new.storage => Ok(()),
            // The storage may have moved.
            _ => write_json(&folder.join(SEARCH), &new),
        }
    }

    /// Whether `folder` belongs to the study with this `id`.
    pub(super) fn has_id(folder: &Path, id: &str) -> bool {
        matches!(Self::read(folder), Ok(Some(file)) if file.id == id)
    }

    fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(SEARCH);
        path.exists().then(|| read_json(&path)).transpose()
    }

    fn refusal(&self, folder: &Path) -> String {
        let Self { study, storage, .. } = self;
        format!(
            "{} belongs to another study, `{study}` in {storage}: choose another `--out`",
            folder.display()
        )
    }
}

fn is_file(address: &str) -> bool {
    !address.contains("://") && address != ":memory:"
}

/// A file that was named by a relative path, or lies within the folder, moves with it.
fn address(storage: &Storage, folder: &Path) -> String {
    let shown = storage.to_string();
    let given = Path::new(&shown);
    let (true, Ok(file), Ok(folder)) =
        (is_file(&shown), given.canonicalize(), folder.canonicalize())
    else {
        return shown;
    };
    let steps_up = if given.is_relative() { usize::MAX } else { 1 };
    let from_folder = folder.ancestors().take(steps_up).enumerate().find_map(|(up, base)| {
        Some(Path::new(&"../".repeat(up)).join(file.strip_prefix(base).ok()?))
    });
    from_folder.unwrap_or(file).to_string_lossy().into_owned()
}

/// The study of a search's folder, and the name of its watched value.
pub(crate) fn open_study(folder: &Path) -> Result<(Study, String)> {
    let SearchFile { study, watched, storage, .. } = read_json(&folder.join(SEARCH))?;
    let storage =
        if is_file(&storage) { Storage::sqlite(folder.join(storage)) } else { storage.parse()? };
    Ok((Study::builder(storage).name(study).load()?, watched))
}
