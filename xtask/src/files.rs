//! File operations whose errors name the file.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    (create_parent(path).and_then(|()| fs::write(path, contents)))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    (create_parent(to).and_then(|()| fs::copy(from, to)).map(drop))
        .with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

/// Whether a file may be run. Only Unix marks that.
#[cfg_attr(not(unix), expect(unused_variables))]
pub(crate) fn is_program(path: &Path) -> bool {
    cfg_select! {
        unix => fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o100 != 0),
        _ => false,
    }
}

#[cfg_attr(not(unix), expect(unused_variables))]
pub(crate) fn set_program(path: &Path, is_program: bool) -> Result<()> {
    cfg_select! {
        unix => {
            let mode = if is_program { 0o755 } else { 0o644 };
            fs::set_permissions(path, fs::Permissions::from_mode(mode))
                .with_context(|| format!("cannot write {}", path.display()))
        }
        _ => Ok(()),
    }
}

/// Removes a file or a folder, if it is there.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot delete {}", path.display())),
    }
}

/// What a folder holds, in order. One that is not there holds nothing.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths: Vec<_> = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .with_context(|| format!("cannot read {}", folder.display()))?;
    paths.sort();
    Ok(paths)
}

/// Every file in or below a folder.
pub(crate) fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in list(folder)? {
        files.extend(if path.is_dir() { walk(&path)? } else { vec![path] });
    }
    Ok(files)
}

/// Waits for other processes, and keeps them waiting until the result is dropped.
pub(crate) fn lock(path: &Path) -> Result<File> {
    (create_parent(path).and_then(|()| File::create(path)))
        .and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("cannot lock {}", path.display()))
}

/// The last part of a path.
pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}
