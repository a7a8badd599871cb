//! The folder of checkpoints: naming, finding and pruning them.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use gradkiln_backend::internal::FolderLock;
use gradkiln_backend::{self as backend, State, Tensor};

use crate::error::{require, unwritable};
use crate::settings::settings;
use crate::{Error, Every, Result};

/// A smaller checkpoint takes a few milliseconds, and is on disk when the call that made it returns.
const MIN_ELEMENTS_FOR_A_THREAD: usize = 1 << 20;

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
    writer: Option<JoinHandle<Result<()>>>,
    _lock: FolderLock,
}

impl<'a> Store<'a> {
    pub(crate) fn open(settings: &'a Checkpoints) -> Result<Self> {
        let _lock = FolderLock::acquire(&settings.folder)?;
        let store = Self { settings, saved_at: Instant::now(), writer: None, _lock };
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

    /// Starts to write the checkpoint of `step`, beside the next steps if it is large.
    /// Only once it is whole are the old ones removed, except for the best.
    pub(crate) fn save(
        &mut self,
        step: u64,
        state: State,
        is_among_best: impl Fn(u64) -> bool,
    ) -> Result<()> {
        self.wait()?;
        self.saved_at = Instant::now();
        let path = self.settings.folder.join(format!("step-{step:09}.safetensors"));
        let is_other = |(other, _): &(u64, PathBuf)| *other != step;
        let others = self.files(".safetensors")?.into_iter().filter(is_other);
        let old = others.skip(self.settings.policy.keep_last - 1);
        // A kill during a write leaves one of these.
        let partial = self.files(".safetensors.partial")?.into_iter().filter(is_other);
        let unwanted = Vec::from_iter(old.filter(|(step, _)| !is_among_best(*step)).chain(partial));
        let elements: usize = state.tensors().values().map(Tensor::numel).sum();
        // Another thread must not use a GPU while a step is being captured on it.
        let state = state.on_cpu()?;
        let write = move || state.save(path).map_err(Error::from).and_then(|()| remove(unwanted));
        if elements < MIN_ELEMENTS_FOR_A_THREAD {
            return write();
        }
        let writer = thread::Builder::new().name("checkpoint".into()).spawn(write);
        self.writer = Some(writer.map_err(unwritable(&self.settings.folder))?);
        Ok(())
    }

    /// Waits until the last checkpoint is on disk.
    pub(crate) fn wait(&mut self) -> Result<()> {
        let outcome = self.writer.take().map(JoinHandle::join).transpose();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unwrap_or(Ok(()))
    }

    /// Reports a write that has failed, and waits for none.
    pub(crate) fn check(&mut self) -> Result<()> {
        if self.writer.as_ref().is_some_and(JoinHandle::is_finished) { self.wait() } else { Ok(()) }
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

/// The folder stays locked until the write is over.
impl Drop for Store<'_> {
    fn drop(&mut self) {
        _ = self.writer.take().map(JoinHandle::join);
    }
}

fn remove(files: Vec<(u64, PathBuf)>) -> Result<()> {
    files.iter().try_for_each(|(_, path)| fs::remove_file(path).map_err(unwritable(path)))
}
