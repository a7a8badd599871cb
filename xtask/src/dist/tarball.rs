//! Writing a `.tar.gz` that holds one folder.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;

/// Writes `NAME.tar.gz` in `folder`, atomically. An entry is a path in it, and the source file.
pub(crate) fn pack(folder: &Path, name: &str, entries: &[(PathBuf, PathBuf)]) -> Result<PathBuf> {
    let archive = folder.join(format!("{name}.tar.gz"));
    let partial = archive.with_added_extension("part");
    write(&partial, name, entries)
        .and_then(|()| Ok(fs::rename(&partial, &archive)?))
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .with_context(|| format!("cannot write {}", archive.display()))?;
    Ok(archive)
}

fn write(path: &Path, name: &str, entries: &[(PathBuf, PathBuf)]) -> Result<()> {
    // Higher levels take far longer over libtorch, and gain little.
    let gzip = GzEncoder::new(File::create(path)?, Compression::new(3));
    let mut tar = tar::Builder::new(io::BufWriter::with_capacity(1 << 20, gzip));
    tar.mode(tar::HeaderMode::Deterministic);
    for (inner, file) in entries {
        tar.append_path_with_name(file, Path::new(name).join(inner))
            .with_context(|| format!("cannot add {}", file.display()))?;
    }
    let gzip = tar.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?;
    Ok(gzip.finish()?.sync_all()?)
}
