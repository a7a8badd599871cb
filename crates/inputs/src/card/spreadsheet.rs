//! Predictions as CSV.

use std::io::Write;

use super::examples::Origin;
use super::objectives::Answers;
use crate::{Error, Result};

/// A line for each example: its name, its cells of the `kept` columns, and its answers.
pub(crate) struct Spreadsheet<'a> {
    pub(crate) origin: &'a dyn Origin,
    pub(crate) answers: &'a dyn Answers,
    /// Each column's name and cells.
    pub(crate) kept: Vec<(&'a str, Vec<&'a str>)>,
}

impl<'a> Spreadsheet<'a> {
    /// With the columns of the source that have these `names`.
    pub(crate) fn new(
        origin: &'a dyn Origin,
        answers: &'a dyn Answers,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let kept = names.into_iter().map(|name| Ok((name, origin.column(name)?)));
        Ok(Self { origin, answers, kept: kept.collect::<Result<_>>()? })
    }

    pub(crate) fn write(
        &self,
        out: impl Write,
        rows: impl Iterator<Item = Result<Vec<f64>>>,
    ) -> Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        let mut write = |first: &str, kept: Vec<&str>, answers: Vec<String>| {
            let cells = [first].into_iter().chain(kept).chain(answers.iter().map(String::as_str));
            csv.write_record(cells.map(as_text)).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => Error::Output(cause),
                other => Error::Output(std::io::Error::other(format!("{other:?}"))),
            })
        };
        let names = self.kept.iter().map(|(name, _)| *name).collect();
        write(self.origin.heading(), names, self.answers.columns())?;
        for (index, values) in rows.enumerate() {
            let kept = self.kept.iter().map(|(_, cells)| cells[index]).collect();
            write(&self.origin.name(index), kept, self.answers.cells(&values?))?;
        }
        csv.flush().map_err(Error::Output)
    }
}

/// A spreadsheet would run text that starts as a formula does, unless an apostrophe leads.
fn as_text(text: &str) -> String {
    let starts_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    let is_number = text.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite);
    if starts_formula && text.len() > 1 && !is_number { format!("'{text}") } else { text.into() }
}
