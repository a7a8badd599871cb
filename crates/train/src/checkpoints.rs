//! The folder of checkpoints: naming, finding and pruning them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gradkiln_backend::internal::FolderLock;
use gradkiln_backend::{self as backend, State};

use crate::error::{require, unwritable};
use crate::{Error, Every, Result};

/// Where and when a fit saves itself. It also does so when it starts, stops or is interrupted.
#[derive(Clone, Debug)]
#[must_use]
pub struct Checkpoints {
    folder: PathBuf,
    pub(crate) every: Every,
    every_time: Duration,
    keep_last: usize,
    pub(crate) keep_best: usize,
    resume: bool,
}

impl Checkpoints {
    /// In `folder`, after each epoch and every ten minutes, keeping the last two.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            every: Every::Epochs(1),
            every_time: Duration::from_secs(600),
            keep_last: 2,
            keep_best: 0,
            resume: false,
        }
    }

    /// The interval in epochs or steps.
    pub fn every(self, every: Every) -> Self {
        Self { every, ..self }
    }

    /// The longest time between two checkpoints.
    pub fn every_time(self, every_time: Duration) -> Self {
        Self { every_time, ..self }
    }

    /// How many of the newest to keep. The second is the fallback if the newest is damaged.
    pub fn keep_last(self, keep_last: usize) -> Self {
        Self { keep_last, ..self }
    }

    /// How many with the best watched values to keep as well.
    pub fn keep_best(self, keep_best: usize) -> Self {
        Self { keep_best, ..self }
    }

    /// Whether to resume from the newest. Without this, a folder that has any is refused.
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        require(
            !matches!(self.every, Every::Epochs(0) | Every::Steps(0)),
            "the interval between checkpoints must be at least 1",
        )?;
        require(self.keep_last >= 1, "`keep_last` must be at least 1")
    }
}

/// A folder of checkpoints that one fit has to itself.
pub(crate) struct Store<'a> {
    settings: &'a Checkpoints,
    saved_at: Instant,
    _lock: FolderLock,
}

impl<'a> Store<'a> {
    pub(crate) fn open(settings: &'a Checkpoints) -> Result<Self> {
        let _lock = FolderLock::acquire(&settings.folder)?;
        let store = Self { settings, saved_at: Instant::now(), _lock };
        let message = format!(
            "{} already holds checkpoints: resume from them, or choose another folder",
            settings.folder.display()
        );
        require(settings.resume || store.files(".safetensors")?.is_empty(), message)?;
        Ok(store)
    }

    /// The newest checkpoint that is intact. Each newer, damaged one adds a warning.
    pub(crate) fn newest(&self, warnings: &mut Vec<String>) -> Result<Option<(PathBuf, State)>> {
        let mut damaged = Vec::new();
        for (_, path) in self.files(".safetensors")? {
            match State::load(&path) {
                Ok(state) => {
                    for (newer, error) in damaged {
                        warnings.push(format!("{error}; going back to {}", path.display()));
                        set_aside(newer)?;
                    }
                    return Ok(Some((path, state)));
                }
                Err(error @ backend::Error::BadFile { .. }) => damaged.push((path, error)),
                Err(error) => return Err(error.into()),
            }
        }
        let Some((_, error)) = damaged.first() else { return Ok(None) };
        Err(Error::Resume {
            path: self.settings.folder.clone(),
            reason: format!("every checkpoint is damaged. {error}"),
        })
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.saved_at.elapsed() >= self.settings.every_time
    }

    /// Writes the checkpoint of `step`, and only then removes the old ones, except for the best.
    pub(crate) fn save(
        &mut self,
        step: u64,
        state: &State,
        is_among_best: impl Fn(u64) -> bool,
    ) -> Result<()> {
        state.save(self.settings.folder.join(format!("step-{step:09}.safetensors")))?;
        self.saved_at = Instant::now();

        let old = self.files(".safetensors")?.into_iter().skip(self.settings.keep_last);
        // A kill during a write leaves one of these.
        let partial = self.files(".safetensors.partial")?;
        let mut unwanted = old.filter(|(step, _)| !is_among_best(*step)).chain(partial);
        unwanted.try_for_each(|(_, path)| fs::remove_file(&path).map_err(unwritable(&path)))
    }

    /// The files named `step-N` and then `ending`, newest first.
    fn files(&self, ending: &str) -> Result<Vec<(u64, PathBuf)>> {
        let folder = &self.settings.folder;
        let entries = fs::read_dir(folder).map_err(backend::Error::unreadable(folder))?;
        let step_of = |path: &Path| {
            let name = path.file_name()?.to_str()?.trim_start_matches('.');
            name.strip_prefix("step-")?.strip_suffix(ending)?.parse().ok()
        };
        let paths = entries.flatten().map(|entry| entry.path());
        let mut files: Vec<_> = paths.filter_map(|path| Some((step_of(&path)?, path))).collect();
        files.sort_unstable_by(|a, b| b.cmp(a));
        Ok(files)
    }
}

/// Keeps a damaged file from counting as one of the newest, without destroying it.
fn set_aside(path: PathBuf) -> Result<()> {
    fs::rename(&path, path.with_extension("damaged")).map_err(unwritable(&path))
}
