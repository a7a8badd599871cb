use std::fs;
use std::path::{Path, PathBuf};

use gradkiln_backend::internal::write_atomically;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Sink;
use crate::error::unwritable;
use crate::{Record, Result};

/// So no name can leave the folder, or be one that Windows refuses.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

/// Writes each [`Picture`](crate::Picture) to a folder, as `STEP-NAME.png` with the name percent-encoded.
#[derive(Debug)]
pub struct Pictures(PathBuf);

impl Pictures {
    /// It makes the folder for its first picture.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    /// The name, step and file of each picture in `folder`, in that order.
    pub fn list(folder: impl AsRef<Path>) -> Vec<(String, u64, PathBuf)> {
        let describe = |path: PathBuf| {
            let (step, name) = path.file_name()?.to_str()?.strip_suffix(".png")?.split_once('-')?;
            Some((
                percent_decode_str(name).decode_utf8().ok()?.into(),
                step.parse().ok()?,
                path.clone(),
            ))
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut pictures = Vec::from_iter(entries.filter_map(|entry| describe(entry.path())));
        pictures.sort();
        pictures
    }
}

impl Sink for Pictures {
    fn write(&mut self, record: Record) -> Result<()> {
        let Record::Picture(picture) = record else { return Ok(()) };
        fs::create_dir_all(&self.0).map_err(unwritable(&self.0))?;
        let file =
            format!("{:09}-{}.png", picture.step, utf8_percent_encode(&picture.name, ESCAPED));
        Ok(write_atomically(&self.0.join(file), &picture.png)?)
    }

    fn name(&self) -> String {
        "pictures".into()
    }
}
