//! Writing files that survive a kill, and keeping two processes out of one folder.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;

use crate::{Error, Result};

/// Replaces the file at `path`, so that a kill or a full disk leaves the old file or the new one.
///
/// The bytes go to `.NAME.partial` beside it, are synced, and are then renamed. The name is fixed,
/// so the next write clears what a killed one left; one path must have one writer at a time.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_with(path, |partial| fs::write(partial, bytes))
}

/// As [`write_atomically`], for a writer that wants a path.
pub fn replace_with(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(".partial");
    let partial = path.with_file_name(name);

    write(&partial).and_then(|()| publish(&partial, path)).map_err(|cause| {
        // The first failure is the one to report.
        let _ = fs::remove_file(&partial);
        Error::Write { path: path.to_owned(), cause }
    })
}

fn publish(partial: &Path, path: &Path) -> io::Result<()> {
    File::options().write(true).open(partial)?.sync_all()?;
    fs::rename(partial, path)?;

    // This makes the rename survive a power cut. Not every system can sync a folder.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let _ = File::open(folder.unwrap_or(Path::new("."))).and_then(|folder| folder.sync_all());
    Ok(())
}

/// The sole use of a folder, until this is dropped or the process ends in any way.
#[derive(Debug)]
pub struct FolderLock {
    file: File,
}

impl FolderLock {
    /// Makes the folder if needed, and takes it or fails at once.
    pub fn acquire(folder: &Path) -> Result<Self> {
        let unwritable = Error::unwritable(folder);
        fs::create_dir_all(folder).map_err(&unwritable)?;
        // Windows cannot lock a file that is open only for appending.
        let file = File::options().create(true).read(true).append(true).open(folder.join(".lock"));
        let file = file.map_err(&unwritable)?;
        match file.try_lock() {
            Ok(()) => Ok(Self { file }),
            Err(TryLockError::WouldBlock) => {
                Err(Error::bad_file(folder, "another run is using this folder"))
            }
            Err(TryLockError::Error(cause)) => Err(unwritable(cause)),
        }
    }
}

impl Drop for FolderLock {
    /// Closing is not enough: a child that another thread is starting shares the open file.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_free_again_although_a_child_shares_the_lock_file() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let lock = FolderLock::acquire(folder.path())?;
        let _as_a_child_has_it = lock.file.try_clone().unwrap();
        assert!(FolderLock::acquire(folder.path()).is_err());
        drop(lock);
        FolderLock::acquire(folder.path()).map(drop)
    }
}
