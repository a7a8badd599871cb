//! Receivers of a fit's [`Record`]s. A fit prints and writes nothing but through these.

mod json_lines;
mod log_file;
mod pictures;
mod tensorboard;
mod terminal;

use gradkiln_backend::State;

pub use json_lines::JsonLines;
pub use pictures::Pictures;
pub use tensorboard::TensorBoard;
pub use terminal::Terminal;

use crate::{Record, Result};

/// A receiver of records. A closure that takes a [`Record`] is one.
pub trait Sink {
    /// Takes the next record. An error ends the fit.
    fn write(&mut self, record: Record) -> Result<()>;

    /// What a checkpoint knows it by, such as the path of its file. Sinks of one name, as those
    /// without any are, are told apart by their order.
    fn name(&self) -> String {
        String::new()
    }

    /// How far it has come, for a checkpoint.
    fn save_state(&mut self) -> Result<State> {
        Ok(State::new())
    }

    /// Goes back to that point, since a resumed fit sends the later records again.
    ///
    /// A sink that is new to the fit gets an empty state.
    fn load_state(&mut self, _state: &State) -> Result<()> {
        Ok(())
    }
}

impl<F: FnMut(Record)> Sink for F {
    fn write(&mut self, record: Record) -> Result<()> {
        self(record);
        Ok(())
    }

    fn name(&self) -> String {
        "closure".into()
    }
}

pub(crate) fn names(sinks: &[Box<dyn Sink>]) -> Vec<String> {
    sinks.iter().map(|sink| sink.name()).collect()
}

pub(crate) fn save_all(sinks: &mut [Box<dyn Sink>], checkpoint: &mut State) -> Result<()> {
    for (index, sink) in sinks.iter_mut().enumerate() {
        checkpoint.put_part(&format!("sink.{index}"), &sink.save_state()?);
    }
    Ok(checkpoint.put("sinks", &names(sinks))?)
}

pub(crate) fn load_all(sinks: &mut [Box<dyn Sink>], checkpoint: &State) -> Result<()> {
    let matches = match_by_name(&names(sinks), &checkpoint.get::<Vec<String>>("sinks")?);
    for (sink, saved) in sinks.iter_mut().zip(matches) {
        let state = saved.map(|index| checkpoint.part(&format!("sink.{index}")));
        sink.load_state(&state.unwrap_or_else(State::new))?;
    }
    Ok(())
}

/// For each of the names of a fit's `sinks`, the index of the `saved` one that it resumes from.
fn match_by_name(sinks: &[String], saved: &[String]) -> Vec<Option<usize>> {
    let mut matches = vec![None; sinks.len()];
    // The second round finds the logs of a folder that has moved.
    for key in [str::trim, file_name] {
        for (index, name) in sinks.iter().enumerate() {
            let is_free = |&at: &usize| !matches.contains(&Some(at));
            let found = (0..saved.len()).filter(is_free).find(|&at| key(&saved[at]) == key(name));
            matches[index] = matches[index].or(found);
        }
    }
    matches
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
