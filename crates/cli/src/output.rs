//! Standard output, standard error and the exit status. `println!` would panic on a closed pipe.

use std::io::{self, ErrorKind, Write};

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// The last message, and the exit status.
pub(crate) struct Failure {
    /// `None` when another process prints it.
    pub(crate) message: Option<String>,
    pub(crate) status: u8,
}

impl Failure {
    pub(crate) fn new(status: u8, cause: impl std::fmt::Display) -> Self {
        Self { message: Some(format!("error: {cause}")), status }
    }
}

impl From<gradkiln::Error> for Failure {
    fn from(error: gradkiln::Error) -> Self {
        Self::new(if error.is_bad_input() { 2 } else { 1 }, error)
    }
}

/// Writes a result. A reader that has left, as `head` does, is no failure.
pub(crate) fn print(text: &str) -> Result {
    finish_output(writeln!(io::stdout(), "{}", text.trim_end_matches('\n')))
}

pub(crate) fn finish_output(written: io::Result<()>) -> Result {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(1, format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub(crate) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Rows of cells as aligned columns.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
