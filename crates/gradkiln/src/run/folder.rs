//! The run folder: its files, and who may use it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use gradkiln_backend::internal::{FolderLock, write_atomically};
use gradkiln_train::Summary;

use crate::files::{CARD, CHECKPOINTS, CONFIG, METRICS, REPORT, SEARCH, SUMMARY, WEIGHTS};
use crate::files::{OUT_OF_FOLD, read_json, write_json};
use crate::job::Card;
use crate::stored::read_card;
use crate::{Error, Recipe, Result};

/// A run folder that this process has to itself.
pub(super) struct RunFolder {
    pub(super) path: PathBuf,
    _lock: FolderLock,
}

pub(super) fn holds_a_run(path: &Path) -> bool {
    [CONFIG, METRICS, SUMMARY, WEIGHTS, CHECKPOINTS].iter().any(|name| path.join(name).exists())
}

/// Makes `runs/NNN-LABEL`, with a number above all that are there.
pub(super) fn create_numbered(label: &str) -> Result<PathBuf> {
    let runs = Path::new("runs");
    fs::create_dir_all(runs).map_err(Error::unwritable(runs))?;
    let number_of =
        |entry: fs::DirEntry| entry.file_name().to_str()?.split('-').next()?.parse::<u32>().ok();
    let highest =
        fs::read_dir(runs).map_err(Error::unreadable(runs))?.flatten().filter_map(number_of).max();

    let label = label.rsplit(['/', '\\', ':']).next().unwrap_or(label);
    let mut number = u64::from(highest.unwrap_or(0));
    loop {
        number += 1;
        let path = runs.join(format!("{number:03}-{label}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => return created.map_err(Error::unwritable(&path)).map(|()| path.clone()),
        }
    }
}

impl RunFolder {
    pub(super) fn lock(path: PathBuf, resume: bool) -> Result<Self> {
        if path.is_file() {
            return Err(Error::bad_file(&path, "this is a file, and a run needs a folder"));
        }
        if path.join(SEARCH).exists() {
            return Err(Error::bad_file(
                &path,
                "this folder holds a search: choose another `--out`",
            ));
        }
        let lock = FolderLock::acquire(&path)?;
        // A run writes its card first, so without one these files are someone's own.
        let (card, config) = (path.join(CARD), path.join(CONFIG));
        let is_ours = card.exists() && (config.exists() || read_card(&card).is_ok());
        if let Some(file) = [card, config, path.join(REPORT), path.join(OUT_OF_FOLD)]
            .iter()
            .find(|file| !is_ours && file.exists())
        {
            return Err(Error::bad_file(
                file,
                "a run in this folder would replace it: choose another `--out`",
            ));
        }
        if !resume && holds_a_run(&path) {
            return Err(Error::bad_file(
                &path,
                "this folder already holds a run: add `--resume` to go on with it, or choose another `--out`",
            ));
        }
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub(super) fn has_checkpoints(&self) -> bool {
        let mut entries = fs::read_dir(self.file(CHECKPOINTS)).into_iter().flatten().flatten();
        entries.any(|entry| {
            entry.path().extension().is_some_and(|extension| extension == "safetensors")
        })
    }

    /// The summary of an earlier launch that came to an end.
    pub(super) fn summary(&self) -> Result<Option<Summary>> {
        let path = self.file(SUMMARY);
        path.exists().then(|| read_json(&path)).transpose()
    }

    /// An old summary goes first, so that it is never taken for this recipe's.
    pub(super) fn begin(&self, recipe: &Recipe, card: &Card) -> Result<()> {
        let summary = self.file(SUMMARY);
        if summary.exists() {
            fs::remove_file(&summary).map_err(Error::unwritable(&summary))?;
        }
        write_json(&self.file(CARD), card)?;
        Ok(write_atomically(&self.file(CONFIG), recipe.to_toml().as_bytes())?)
    }
}
