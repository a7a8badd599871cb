//! Predictions as CSV.

use std::io::{self, Write};

use super::answers::Answers;

/// A line for each example: its name, its cells of the `kept` columns, and its answers.
#[derive(Debug)]
pub struct Spreadsheet<'a> {
    /// That of the names.
    pub heading: &'a str,
    pub answers: &'a Answers,
    /// Each column's name and cells.
    pub kept: Vec<(&'a str, Vec<&'a str>)>,
}

impl Spreadsheet<'_> {
    /// `rows` has each example's name and numbers, and `unwritable` makes the error for `out`.
    pub fn write<E>(
        &self,
        out: impl Write,
        rows: impl Iterator<Item = Result<(String, Vec<f64>), E>>,
        unwritable: fn(io::Error) -> E,
    ) -> Result<(), E> {
        let mut csv = csv::Writer::from_writer(out);
        let mut write = |first: &str, kept: Vec<&str>, answers: Vec<String>| {
            let cells = [first].into_iter().chain(kept).chain(answers.iter().map(String::as_str));
            csv.write_record(cells.map(as_text)).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => unwritable(cause),
                other => unwritable(io::Error::other(format!("{other:?}"))),
            })
        };
        let names = self.kept.iter().map(|(name, _)| *name).collect();
        write(self.heading, names, self.answers.columns())?;
        for (index, row) in rows.enumerate() {
            let ((name, values), kept) = (row?, self.kept.iter().map(|(_, cells)| cells[index]));
            write(&name, kept.collect(), self.answers.cells(&values))?;
        }
        csv.flush().map_err(unwritable)
    }
}

/// A spreadsheet would run text that starts as a formula does, unless an apostrophe leads.
fn as_text(text: &str) -> String {
    let starts_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    let is_number = text.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite);
    if starts_formula && text.len() > 1 && !is_number { format!("'{text}") } else { text.into() }
}
