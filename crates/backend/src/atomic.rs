use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Result};

/// Replaces the file at `path`, so that a kill or a full disk leaves the old file or the new one.
///
/// The bytes go to `.NAME.partial` beside it, are synced, and are then renamed. The name is fixed,
/// so the next write clears what a killed one left; one path must have one writer at a time.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(".partial");
    let partial = path.with_file_name(name);

    replace(path, &partial, bytes).map_err(|cause| {
        // The first failure is the one to report.
        let _ = fs::remove_file(&partial);
        Error::Write { path: path.to_owned(), cause }
    })
}

fn replace(path: &Path, partial: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(partial)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    drop(file);
    fs::rename(partial, path)?;

    // This makes the rename survive a power cut. Not every system can sync a folder.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let _ = File::open(folder.unwrap_or(Path::new("."))).and_then(|folder| folder.sync_all());
    Ok(())
}
