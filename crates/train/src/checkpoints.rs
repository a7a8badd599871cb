//! The folder of checkpoints: naming, finding and pruning them.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gradkiln_backend::internal::FolderLock;
use gradkiln_backend::{self as backend, State};

use crate::error::{require, unwritable};
use crate::settings::settings;
use crate::{Error, Every, Result};

/// Where and when a fit saves itself. It also does so when it starts, stops or is interrupted.
#[derive(Clone, Debug)]
#[must_use]
pub struct Checkpoints {
    folder: PathBuf,
    pub(crate) policy: Policy,
}

settings! {
    Checkpoints.policy: Policy;

    /// The interval in epochs or steps.
    every(interval: Every) -> Every = Every::Epochs(1);
    /// The longest time between two checkpoints.
    every_time(time: Duration) -> Duration = Duration::from_secs(600);
    /// How many of the newest to keep. The second is the fallback if the newest is damaged.
    keep_last(count: usize) -> usize = 2;
    /// How many with the best watched values to keep as well.
    keep_best(count: usize) -> usize = 0;
    /// Whether to resume from the newest. Without this, a folder that has any is refused.
    resume(resume: bool) -> bool = false;
}

impl Checkpoints {
    /// In `folder`, after each epoch and every ten minutes, keeping the last two.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), policy: Policy::default() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (Every::Epochs(interval) | Every::Steps(interval)) = self.policy.every;
        require(interval >= 1, "the interval between checkpoints must be at least 1")?;
        require(self.policy.keep_last >= 1, "`keep_last` must be at least 1")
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
        require(settings.policy.resume || store.files(".safetensors")?.is_empty(), message)?;
        Ok(store)
    }

    /// The newest checkpoint that is intact. Each newer, damaged one adds a warning.
    pub(crate) fn newest(&self, warnings: &mut Vec<String>) -> Result<Option<(PathBuf, State)>> {
        let mut damaged: Vec<(PathBuf, backend::Error)> = Vec::new();
        for (_, path) in self.files(".safetensors")? {
            match State::load(&path) {
                Ok(state) => {
                    for (newer, error) in damaged {
                        warnings.push(format!("{error}; going back to {}", path.display()));
                        // It no longer counts as one of the newest, and is not destroyed.
                        let aside = newer.with_extension("damaged");
                        fs::rename(&newer, aside).map_err(unwritable(&newer))?;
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
        self.saved_at.elapsed() >= self.settings.policy.every_time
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

        let old = self.files(".safetensors")?.into_iter().skip(self.settings.policy.keep_last);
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
