//! Predictions and metrics for files.

use std::collections::BTreeMap;
use std::io::Write;

use gradkiln_data::Loader;
use gradkiln_data::inputs::card::Answers;
use gradkiln_train::Trainer;

use super::Model;
use crate::error::require;
use crate::jobs::{Examples, Inputs, NamedTensors, Origin, SupervisedTask};
use crate::{Error, Result};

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
    /// The class as the data spells it. A regression has none. Of several, this is the first.
    pub label: Option<String>,
    /// The class of each target that has classes.
    pub labels: Vec<String>,
    /// Each class's probability, or a regression's value and any quantiles in its units. Those of
    /// several targets follow each other.
    pub values: Vec<f64>,
}

/// Inputs that are ready to be predicted, batch by batch and in order.
pub struct Predictions<'a> {
    model: &'a Model,
    answers: &'a Answers,
    batches: Loader<NamedTensors>,
    origin: Box<dyn Origin>,
    notes: Vec<String>,
}

gradkiln_backend::debug_fields!([] Predictions<'_> { batches, notes });

impl Model {
    /// Scores all of a table, file or image folder, or the test split of data that has one.
    pub fn evaluate(&self, data: impl Into<Inputs>) -> Result<Evaluation> {
        let mut notes = Vec::new();
        let examples = self.predictor.pipeline.read(&data.into(), true, &mut notes)?;
        require(examples.dataset.examples() > 0, "the data has no example with a target")?;
        let batches = Loader::new(examples.dataset, self.batch_size)?;
        let mut task = SupervisedTask::evaluating(&self.predictor);
        Ok(Evaluation { metrics: Trainer::new().evaluate(&mut task, &batches)?, notes })
    }

    /// Reads a table, an NPZ file, or one or many images, as the training data was read.
    pub fn predict(&self, data: impl Into<Inputs>) -> Result<Predictions<'_>> {
        let pipeline = &self.predictor.pipeline;
        let Some(answers) = &pipeline.answers else {
            return Err(Error::BadInput("this model continues a text: use `generate`".into()));
        };
        let mut notes = Vec::new();
        let Examples { dataset, origin } = pipeline.read(&data.into(), false, &mut notes)?;
        let batches = Loader::new(dataset, self.batch_size)?;
        Ok(Predictions { model: self, answers, batches, origin, notes })
    }
}

impl Predictions<'_> {
    /// What was guessed, left out, or unlike the training data.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The columns that training left out as identifiers, as far as this table has them.
    pub fn identifiers(&self) -> Vec<&str> {
        self.model.predictor.pipeline.identifiers(&*self.origin)
    }

    /// The predictions, in the order of the inputs.
    pub fn iter(&self) -> impl Iterator<Item = Result<Prediction>> {
        self.values().map(|row| {
            let (name, values) = row?;
            let labels = Vec::from_iter(self.answers.labels(&values).into_iter().map(String::from));
            Ok(Prediction { name, label: labels.first().cloned(), labels, values })
        })
    }

    /// Writes a header and a line for each input: its name or row, the table's columns in `keep`,
    /// `prediction`, and `probability_CLASS` for each class.
    pub fn write_csv(&self, out: impl Write, keep: &[impl AsRef<str>]) -> Result<()> {
        let sheet = self.origin.spreadsheet(self.answers, keep.iter().map(AsRef::as_ref))?;
        sheet.write(out, self.values(), Error::Output)
    }

    fn values(&self) -> impl Iterator<Item = Result<(String, Vec<f64>)>> {
        self.model.predictor.values(&self.batches, &*self.origin, self.answers)
    }
}
