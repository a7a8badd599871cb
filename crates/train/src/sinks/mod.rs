//! Receivers of a fit's [`Record`]s. A fit prints and writes nothing but through these.

mod json_lines;
mod log_file;
mod tensorboard;
mod terminal;

use gradkiln_backend::State;

pub use json_lines::JsonLines;
pub use tensorboard::TensorBoard;
pub use terminal::Terminal;

use crate::{Record, Result};

/// A receiver of records. A closure that takes a [`Record`] is one.
pub trait Sink {
    /// Takes the next record. An error ends the fit.
    fn write(&mut self, record: Record) -> Result<()>;

    /// How far it has come, for a checkpoint.
    fn save_state(&mut self) -> Result<State> {
        Ok(State::new())
    }

    /// Goes back to that point, since a resumed fit sends the later records again.
    ///
    /// It gets the state of the sink that had its place in the trainer, and a new one an empty state.
    fn load_state(&mut self, _state: &State) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(Record)> Sink for F {
    fn write(&mut self, record: Record) -> Result<()> {
        self(record);
        Ok(())
    }
}
