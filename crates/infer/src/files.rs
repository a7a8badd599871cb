//! Predictions for all the examples of a file.

use std::io::Write;
use std::ops::Range;

use gradkiln_inputs::card::{Answers, Reads, Spreadsheet};
use rayon::prelude::*;

use crate::examples::Examples;
use crate::model::Model;
use crate::prediction::Prediction;
use crate::{Error, Result};

/// The batches that each thread gets before their answers are handed on.
const BATCHES_PER_THREAD: usize = 4;

/// Examples that are ready to be predicted, in order and on all cores.
#[derive(Debug)]
pub struct Predictions<'a> {
    model: &'a Model,
    answers: &'a Answers,
    examples: Examples<'a>,
    notes: Vec<String>,
    batch_size: Option<usize>,
}

impl<'a> Predictions<'a> {
    pub(crate) fn new(
        model: &'a Model,
        examples: Examples<'a>,
        notes: Vec<String>,
    ) -> Result<Self> {
        Ok(Self { model, answers: model.answers()?, examples, notes, batch_size: None })
    }

    /// Sets how many examples a thread takes at once.
    #[must_use]
    pub fn batch_size(self, batch_size: usize) -> Self {
        Self { batch_size: Some(batch_size), ..self }
    }

    /// What was guessed, left out, or unlike the training data.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The columns that training left out as identifiers, as far as this table has them.
    pub fn identifiers(&self) -> Vec<&str> {
        let (Reads::Table { encoding, .. }, Some(table)) =
            (&self.model.reads, self.examples.table())
        else {
            return Vec::new();
        };
        encoding
            .identifiers()
            .iter()
            .map(String::as_str)
            .filter(|it| table.column(it).is_ok())
            .collect()
    }

    /// Each prediction, with a photo's path or else the row, counted from 1.
    pub fn iter(&self) -> impl Iterator<Item = Result<(String, Prediction)>> {
        self.values()
            .map(|row| row.map(|(name, values)| (name, Prediction::new(self.answers, &values))))
    }

    /// Writes what `gradkiln predict` prints, with the table's columns in `keep`.
    pub fn write_csv(&self, out: impl Write, keep: &[impl AsRef<str>]) -> Result<()> {
        let mut kept = Vec::new();
        for name in keep.iter().map(AsRef::as_ref) {
            let table = self.examples.table();
            let table = table.ok_or(Error::BadInput("only a table has columns to keep".into()))?;
            kept.push((
                name,
                (0..table.rows()).map(|row| table.cell(row, name)).collect::<Result<_, _>>()?,
            ));
        }
        let sheet = Spreadsheet { heading: self.examples.heading(), answers: self.answers, kept };
        sheet.write(out, self.values(), Error::Output)
    }

    fn values(&self) -> impl Iterator<Item = Result<(String, Vec<f64>)>> {
        let mut batches = self.examples.batches(self.batch_size).into_iter();
        let rounds = std::iter::from_fn(move || {
            let round = Vec::from_iter(
                batches.by_ref().take(BATCHES_PER_THREAD * rayon::current_num_threads()),
            );
            (!round.is_empty())
                .then(|| round.into_par_iter().map(|range| self.run(range)).collect::<Vec<_>>())
        });
        rounds.flatten().flat_map(|batch| match batch {
            Ok(rows) => rows.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    fn run(&self, range: Range<usize>) -> Result<Vec<(String, Vec<f64>)>> {
        let values =
            self.answers.values(&self.model.graph.run(self.examples.batch(range.clone())?)?);
        Ok(range.map(|index| self.examples.name(index)).zip(values).collect())
    }
}
