//! Putting a folder into the cache, atomically.
//!
//! A folder is filled under a temporary name, under a lock, and then renamed. So one that exists is complete,
//! and needs no marker. The system drops the lock of a killed process, and the next one cleans up.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::{Error, Fetcher};

impl Fetcher {
    /// Where a group's files wait until they are unpacked, and where a user may put them by hand.
    pub(super) fn downloads(&self, group: &str) -> PathBuf {
        self.cache_dir().join("downloads").join(group)
    }

    /// Creates `folder` unless it exists.
    ///
    /// `fill` gets an empty folder and the lock of `group`. It returns the downloads that it used,
    /// which are deleted once they are no longer needed to start again.
    pub(super) fn publish(
        &self,
        group: &str,
        folder: &Path,
        fill: impl FnOnce(&Path) -> Result<Vec<PathBuf>, Error>,
    ) -> Result<(), Error> {
        if folder.exists() {
            return Ok(());
        }
        let _lock = self.lock(&self.cache_dir().join("locks").join(group), group)?;
        if folder.exists() {
            return Ok(());
        }
        let downloads = self.downloads(group);
        fs::create_dir_all(&downloads).map_err(Error::io("create", &downloads))?;
        let staging = folder.with_added_extension("staging");
        create_empty(&staging)?;

        let published = fill(&staging).and_then(|used| {
            sync_files(&staging).map_err(Error::io("write", &staging))?;
            fs::rename(&staging, folder).map_err(Error::io("create", folder))?;
            Ok(used)
        });
        // Failing to clean up costs only space, and must not hide the outcome.
        for download in published.inspect_err(|_| drop(fs::remove_dir_all(&staging)))? {
            let _ = fs::remove_file(download);
        }
        Ok(())
    }

    /// Locks the file at `path`, which guards `what`, until the result is dropped.
    pub(super) fn lock(&self, path: &Path, what: &str) -> Result<File, Error> {
        create_parent(path)?;
        let opened = OpenOptions::new().append(true).read(true).create(true).open(path);
        let file = opened.map_err(Error::io("create", path))?;
        if let Err(error) = file.try_lock() {
            if matches!(error, TryLockError::WouldBlock) {
                (self.reporter).say(format_args!("Waiting for another process to fetch {what}"));
            }
            file.lock().map_err(Error::io("lock", path))?;
        }
        Ok(file)
    }
}

pub(super) fn create_parent(path: &Path) -> Result<(), Error> {
    let Some(folder) = path.parent() else { return Ok(()) };
    fs::create_dir_all(folder).map_err(Error::io("create", folder))
}

/// Creates `folder`, without whatever a killed process left in it.
pub(super) fn create_empty(folder: &Path) -> Result<(), Error> {
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(Error::io("delete", folder))?;
    }
    fs::create_dir_all(folder).map_err(Error::io("create", folder))
}

/// Without this, a power cut could leave the rename done and the files empty.
fn sync_files(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            sync_files(&path)?;
        } else {
            // Windows syncs only a file that is open for writing.
            OpenOptions::new().write(true).open(path)?.sync_all()?;
        }
    }
    Ok(())
}
