//! Unpacking zip and tar files, without trusting their entries' paths.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use zip::ZipArchive;

use super::Error;
use super::cache::create_parent;

/// Given the parts of an entry's path, those of its output path, or `None` to leave it out.
pub(super) type Placement = for<'a> fn(&[&'a str]) -> Option<Vec<&'a str>>;

/// Unpacks the files of a `.tar.gz`, or else of a zip, that `placement` keeps.
///
/// Only plain files are ever created, so no later entry can write through an earlier one's link.
pub(super) fn unpack(archive: &Path, into: &Path, placement: Placement) -> Result<(), Error> {
    let file = BufReader::new(File::open(archive).map_err(Error::io("read", archive))?);
    let unpacker = Unpacker { archive, into, placement };
    let is_tar = archive.to_string_lossy().ends_with(".tar.gz");
    if is_tar { unpacker.tar(file) } else { unpacker.zip(file) }
}

struct Unpacker<'a> {
    archive: &'a Path,
    into: &'a Path,
    placement: Placement,
}

impl Unpacker<'_> {
    fn zip(&self, file: BufReader<File>) -> Result<(), Error> {
        let mut zip = ZipArchive::new(file).map_err(|error| self.corrupt(error))?;
        for index in 0..zip.len() {
            let entry = zip.by_index(index).map_err(|error| self.corrupt(error))?;
            if !entry.is_dir() {
                let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
                self.entry(&name, entry.is_file(), entry)?;
            }
        }
        Ok(())
    }

    fn tar(&self, file: BufReader<File>) -> Result<(), Error> {
        let mut tar = tar::Archive::new(MultiGzDecoder::new(file));
        for entry in tar.entries().map_err(|error| self.corrupt(error))? {
            let entry = entry.map_err(|error| self.corrupt(error))?;
            let kind = entry.header().entry_type();
            if !kind.is_dir() {
                let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.entry(&name, kind.is_file(), entry)?;
            }
        }
        Ok(())
    }

    fn entry(&self, name: &str, is_file: bool, contents: impl Read) -> Result<(), Error> {
        let refuse = |why: &str| self.corrupt(format_args!("its entry `{name}` {why}"));
        let parts = enclosed_parts(name).ok_or_else(|| refuse("points outside its folder"))?;
        let Some(output) = (self.placement)(&parts) else {
            return Ok(());
        };
        if !is_file {
            return Err(refuse("is not a plain file"));
        }
        let path = &self.into.join(PathBuf::from_iter(output));
        create_parent(path)?;
        let mut file = File::create(path).map_err(Error::io("write", path))?;
        let mut contents = BufReader::with_capacity(1 << 17, contents);
        // Not `io::copy`, whose error does not say whether the archive or the disk is at fault.
        loop {
            let chunk =
                contents.fill_buf().map_err(|error| refuse(&format!("is damaged: {error}")))?;
            let count = chunk.len();
            if count == 0 {
                return Ok(());
            }
            file.write_all(chunk).map_err(Error::io("write", path))?;
            contents.consume(count);
        }
    }

    fn corrupt(&self, problem: impl std::fmt::Display) -> Error {
        Error::corrupt(self.archive, problem)
    }
}

/// The parts of a path, unless it could leave its folder on some system.
fn enclosed_parts(name: &str) -> Option<Vec<&str>> {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let parts = name.split(SEPARATORS);
    let parts: Vec<&str> = parts.filter(|part| !matches!(*part, "" | ".")).collect();
    let escapes = name.starts_with(SEPARATORS) || name.contains(':') || parts.contains(&"..");
    (!escapes).then_some(parts)
}
