//! Predictions and metrics for files.

use std::collections::BTreeMap;
use std::io::Write;

use gradkiln_backend::{Kind, Tensor};
use gradkiln_data::Loader;
use gradkiln_data::table::Scale;

use super::{Model, Reads, Supervised};
use crate::error::require;
use crate::sources::{Batches, Inputs, Origin};
use crate::{Error, Result};

const BATCH_SIZE: usize = 64;

/// A model's metrics on some data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The values, named `eval/…`.
    pub metrics: BTreeMap<String, f64>,
    /// What was guessed or left out in reading the data.
    pub notes: Vec<String>,
}

/// A model's answer for one input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// A photo's path, and otherwise the row, counted from 1.
    pub name: String,
    /// The class as the data spells it. A regression has none.
    pub label: Option<String>,
    /// Each class's probability, or the one value of a regression in its units.
    pub values: Vec<f64>,
}

/// Inputs that are ready to be predicted, batch by batch and in order.
pub struct Predictions<'a> {
    model: &'a Model,
    batches: Batches,
    origin: Origin,
    notes: Vec<String>,
}

gradkiln_backend::debug_fields!([] Predictions<'_> { batches, notes });

impl Model {
    /// Scores all of a table, file or image folder, or the test split of data that has one.
    pub fn evaluate(&self, data: impl Into<Inputs>) -> Result<Evaluation> {
        let mut notes = Vec::new();
        let examples = data.into().read(&self.card.signature, true, &mut notes)?;
        require(examples.dataset.examples() > 0, "the data has no example with a target")?;
        let batches = Loader::new(examples.dataset, BATCH_SIZE)?;
        Ok(Evaluation {
            metrics: gradkiln_train::Trainer::new()
                .evaluate(&mut Supervised { model: self, label_smoothing: 0.0 }, &batches)?,
            notes,
        })
    }

    /// Reads a table, an NPZ file, or one or many images, as the training data was read.
    pub fn predict(&self, data: impl Into<Inputs>) -> Result<Predictions<'_>> {
        require(
            !matches!(self.card.signature.reads, Reads::Bytes),
            "this model writes bytes: use `generate`",
        )?;
        let mut notes = Vec::new();
        let examples = data.into().read(&self.card.signature, false, &mut notes)?;
        Ok(Predictions {
            model: self,
            batches: Loader::new(examples.dataset, BATCH_SIZE)?,
            origin: examples.origin,
            notes,
        })
    }

    /// For each example, its probabilities or its value.
    pub(crate) fn answers(&self, inputs: &Tensor) -> Result<Vec<Vec<f64>>> {
        let outputs = self.forward(inputs)?;
        let outputs =
            if self.classes().is_empty() { outputs } else { outputs.f_softmax(-1, Kind::Float)? };
        let flat = Vec::<f64>::try_from(outputs.f_reshape(-1)?)?;
        Ok(flat.chunks(self.card.signature.outputs as usize).map(Vec::from).collect())
    }
}

/// The first of the largest, as `argmax` picks.
pub(crate) fn likeliest(probabilities: &[f64]) -> usize {
    (0..probabilities.len())
        .min_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]))
        .unwrap_or(0)
}

impl Predictions<'_> {
    /// What was guessed, left out, or unlike the training data.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The predictions, in the order of the inputs.
    pub fn iter(&self) -> impl Iterator<Item = Result<Prediction>> {
        let answers = self.batches.epoch(0).map(|batch| self.model.answers(&batch?.0));
        let answers = answers.flat_map(|batch| {
            batch.map_or_else(|error| vec![Err(error)], |rows| rows.into_iter().map(Ok).collect())
        });
        answers.enumerate().map(|(index, values)| {
            let values = values?;
            Ok(Prediction {
                name: self.origin.name(index),
                label: self.model.classes().get(likeliest(&values)).cloned(),
                values,
            })
        })
    }

    /// Writes a header and a line for each input: its name or row, the table's columns in `keep`,
    /// `prediction`, and `probability_CLASS` for each class.
    pub fn write_csv(&self, out: impl Write, keep: &[impl AsRef<str>]) -> Result<()> {
        let kept = |index: usize| match &self.origin {
            Origin::Table(table, rows) => keep
                .iter()
                .map(|column| Ok(as_text(table.cell(rows[index], column.as_ref())?)))
                .collect(),
            _ => Ok::<_, Error>(Vec::new()),
        };
        match &self.origin {
            Origin::Table(table, _) => {
                keep.iter().try_for_each(|column| table.column(column.as_ref()).map(drop))?
            }
            _ => require(keep.is_empty(), "only a table has columns to keep")?,
        }

        let mut csv = csv::Writer::from_writer(out);
        let mut write = |cells: Vec<String>| {
            csv.write_record(cells).map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => Error::Output(cause),
                other => Error::Output(std::io::Error::other(format!("{other:?}"))),
            })
        };
        let first = if matches!(self.origin, Origin::Photos(_)) { "name" } else { "row" };
        let header = [first]
            .into_iter()
            .chain(keep.iter().map(AsRef::as_ref))
            .chain(["prediction"])
            .map(as_text);
        write(
            header
                .chain(self.model.classes().iter().map(|class| format!("probability_{class}")))
                .collect(),
        )?;
        for (index, prediction) in self.iter().enumerate() {
            let Prediction { name, label, values } = prediction?;
            let answer = label.as_deref().map(as_text).into_iter().chain(
                values
                    .iter()
                    .map(|&value| as_number(value, self.model.card.signature.target_scaling)),
            );
            write([as_text(&name)].into_iter().chain(kept(index)?).chain(answer).collect())?;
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

/// With the digits of an `f32`, which is all that the network has, unless that would lose some of
/// them, as for a target far from zero.
fn as_number(value: f64, scale: Option<Scale>) -> String {
    let narrowed = value as f32;
    match scale {
        Some(scale) if (scale.apply(narrowed.into()) - scale.apply(value)).abs() > 1e-5 => {
            value.to_string()
        }
        _ if value != 0.0 && value.abs() < 1e-4 => format!("{narrowed:e}"),
        _ => narrowed.to_string(),
    }
}
