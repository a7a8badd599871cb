//! Predictions as CSV.

use std::io::Write;

use super::predict::{Prediction, Predictions};
use crate::{Error, Result};

impl Predictions<'_> {
    /// Writes a header and a line for each input: its name or row, the table's columns in `keep`,
    /// `prediction`, and `probability_CLASS` for each class.
    pub fn write_csv(&self, out: impl Write, keep: &[impl AsRef<str>]) -> Result<()> {
        let keep = Vec::from_iter(keep.iter().map(AsRef::as_ref));
        let kept = keep.iter().map(|name| self.origin.column(name)).collect::<Result<Vec<_>>>()?;

        let mut csv = csv::Writer::from_writer(out);
        let mut write = |cells: Vec<String>| {
            csv.write_record(cells).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => Error::Output(cause),
                other => Error::Output(std::io::Error::other(format!("{other:?}"))),
            })
        };
        let header = [self.origin.heading()].into_iter().chain(keep).map(as_text);
        write(header.chain(self.answers.columns()).collect())?;
        for (index, prediction) in self.iter().enumerate() {
            let Prediction { name, label, values } = prediction?;
            let mut cells = vec![as_text(&name)];
            cells.extend(kept.iter().map(|column| as_text(column[index])));
            cells.extend(label.as_deref().map(as_text));
            cells.extend(values.into_iter().map(|value| self.answers.format(value)));
            write(cells)?;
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
