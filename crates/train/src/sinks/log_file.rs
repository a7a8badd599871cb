//! A file that only grows, except when a fit resumes.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;

use gradkiln_backend::State;

use crate::Result;
use crate::error::unwritable;

#[derive(Debug)]
pub(super) struct LogFile {
    path: PathBuf,
    file: File,
}

impl LogFile {
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable(&path))?;
        // Not append mode, in which Windows cannot shorten a file.
        let file = File::options().create(true).write(true).truncate(false).open(&path);
        Ok(Self { file: file.map_err(unwritable(&path))?, path })
    }

    pub(super) fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub(super) fn length(&mut self) -> Result<u64> {
        self.file.seek(SeekFrom::End(0)).map_err(unwritable(&self.path))
    }

    /// Unbuffered, so that readers and a later resume see every record.
    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let length = self.length()?;
        self.file.write_all(bytes).map_err(|cause| {
            // Half a record would spoil the file for its readers.
            let _ = self.file.set_len(length);
            unwritable(&self.path)(cause)
        })
    }

    /// The file is synced first, so that a checkpoint never points past its end.
    pub(super) fn save_state(&mut self) -> Result<State> {
        self.file.sync_data().map_err(unwritable(&self.path))?;
        let mut state = State::new();
        state.put(self.key(), &self.length()?)?;
        Ok(state)
    }

    pub(super) fn load_state(&mut self, state: &State) -> Result<()> {
        match state.get::<u64>(&self.key()) {
            Ok(length) if length < self.length()? => {
                self.file.set_len(length).map_err(unwritable(&self.path))
            }
            // The sink is new to this fit, or someone has shortened its file.
            _ => Ok(()),
        }
    }

    fn key(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
