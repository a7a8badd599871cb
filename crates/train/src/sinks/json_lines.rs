use std::path::PathBuf;

use gradkiln_backend::State;

use super::Sink;
use super::log_file::LogFile;
use crate::{Record, Result};

/// Writes each set of [`Values`](crate::Values) as one line of JSON. NaN and infinity are `null`.
#[derive(Debug)]
pub struct JsonLines(LogFile);

impl JsonLines {
    /// Adds to the file at `path`, and makes it and its folder if needed.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        LogFile::open(path.into()).map(Self)
    }
}

impl Sink for JsonLines {
    fn write(&mut self, record: Record) -> Result<()> {
        let Record::Values(values) = record else { return Ok(()) };
        self.0.append(format!("{}\n", serde_json::json!(values)).as_bytes())
    }

    fn name(&self) -> String {
        self.0.name()
    }

    fn save_state(&mut self) -> Result<State> {
        self.0.save_state()
    }

    fn load_state(&mut self, state: &State) -> Result<()> {
        self.0.load_state(state)
    }
}
