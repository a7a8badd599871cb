//! Finding arrays in the zip file.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use zip::ZipArchive;

use super::header::ArrayError;
use super::values::ArrayReader;
use crate::messages::{listed, quoted};
use crate::{Error, Result};

/// An open archive. An array is unpacked only when it is read.
#[derive(Debug)]
pub struct Archive<'a> {
    path: &'a Path,
    zip: ZipArchive<BufReader<File>>,
    names: Vec<String>,
}

impl<'a> Archive<'a> {
    /// Reads the list of arrays.
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(Error::unreadable(path))?);
        let zip = ZipArchive::new(file).map_err(|error| {
            let reason = format!("it is truncated, or not an archive from `numpy.savez` ({error})");
            Error::bad_file(path, reason)
        })?;
        let names = zip.file_names().flatten().map(String::from).collect();
        Ok(Self { path, zip, names })
    }

    /// The array `x`, which must be there.
    pub fn inputs(&mut self) -> Result<ArrayReader<'_>> {
        let found = listed(self.names.iter().map(|name| quoted(name.trim_end_matches(".npy"))));
        let path = self.path;
        self.array("x")?.ok_or_else(|| {
            Error::bad_file(path, format!(
                "it has no array `x` among [{found}]: save it with `numpy.savez(path, x=inputs, y=targets)`"
            ))
        })
    }

    /// The array with this name, which the archive may have in capitals.
    pub fn array<'b>(&'b mut self, name: &'b str) -> Result<Option<ArrayReader<'b>>> {
        let wanted = [format!("{name}.npy"), format!("{}.npy", name.to_uppercase())];
        let Some(entry) = wanted.iter().find(|entry| self.names.contains(entry)) else {
            return Ok(None);
        };
        match self.zip.by_name(entry) {
            Ok(source) => ArrayReader::new(self.path, name, source).map(Some),
            Err(error) => Err(ArrayError::Damaged(io::Error::other(error)).at(self.path, name)),
        }
    }
}
