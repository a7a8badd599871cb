//! A file as memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use crate::{Error, Result};

/// A read-only mapping, of which the system loads only the pages that are read.
#[derive(Debug)]
pub struct MappedFile {
    path: PathBuf,
    file: File,
    map: Mmap,
}

impl MappedFile {
    /// Maps all of the file.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(Error::unreadable(path))?;
        // SAFETY: the bytes are only copied, and any value of them is valid. `bytes` checks the length.
        let map = unsafe { Mmap::map(&file) }.map_err(Error::unreadable(path))?;
        Ok(Self { path: path.into(), file, map })
    }

    /// An error if the file has shrunk, as reading past its end would end the process.
    pub fn bytes(&self) -> Result<&[u8]> {
        match self.file.metadata().map_err(Error::unreadable(&self.path))?.len()
            < self.map.len() as u64
        {
            true => Err(Error::bad_file(&self.path, "it has become shorter since it was opened")),
            false => Ok(&self.map),
        }
    }
}
