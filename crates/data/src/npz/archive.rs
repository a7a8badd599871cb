//! Finding `x` and `y` in the zip file.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use zip::ZipArchive;

use super::{Array, Refusal, values};
use crate::notes::{listed, quoted};
use crate::{Error, Result};

pub(super) struct Archive<'a> {
    path: &'a Path,
    zip: ZipArchive<BufReader<File>>,
    names: Vec<String>,
}

impl<'a> Archive<'a> {
    pub(super) fn open(path: &'a Path) -> Result<Self> {
        let file = BufReader::new(File::open(path).map_err(Error::unreadable(path))?);
        let zip = ZipArchive::new(file).map_err(|error| {
            let reason = format!("it is truncated, or not an archive from `numpy.savez` ({error})");
            Error::bad_file(path, reason)
        })?;
        let names = zip.file_names().flatten().map(String::from).collect();
        Ok(Self { path, zip, names })
    }

    /// What `read` makes of the bytes of `x`.
    pub(super) fn inputs<T>(
        &mut self,
        read: impl FnOnce(&mut dyn Read) -> Result<T, Refusal>,
    ) -> Result<T> {
        self.entry("x", read)?.ok_or_else(|| {
            let held = listed(self.names.iter().map(|name| quoted(name.trim_end_matches(".npy"))));
            Error::bad_file(self.path, format!(
                "it has no array `x` among [{held}]: save it with `numpy.savez(path, x=inputs, y=targets)`"
            ))
        })
    }

    /// `y` keeps `float64`, since narrowing could merge its values.
    pub(super) fn targets(&mut self) -> Result<Option<Array>> {
        self.entry("y", |source| values::read_array(source, true))
    }

    fn entry<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T, Refusal>,
    ) -> Result<Option<T>> {
        let wanted = [format!("{name}.npy"), format!("{}.npy", name.to_uppercase())];
        let Some(entry) = wanted.iter().find(|entry| self.names.contains(entry)) else {
            return Ok(None);
        };
        let source = self.zip.by_name(entry).map_err(|error| std::io::Error::other(error).into());
        let contents = source.and_then(|mut source| read(&mut source));
        contents
            .map(Some)
            .map_err(|reason| Error::bad_file(self.path, format!("`{name}` {reason}")))
    }
}
