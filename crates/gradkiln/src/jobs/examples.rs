//! Examples of any kind.

use gradkiln_backend::{Device, Kind, Tensor};
use gradkiln_data::inputs::card::{Answers, Spreadsheet};
use gradkiln_data::{Arrays, Batch, Dataset};

use super::tensors::{INPUT, NamedTensors, TARGET};
use crate::job::Mapped;
use crate::{Error, Result};

pub(crate) struct Examples {
    pub(crate) dataset: Box<dyn Dataset<Batch = NamedTensors>>,
    pub(crate) origin: Box<dyn Origin>,
}

impl Examples {
    /// From batches of inputs and targets.
    pub(super) fn new(
        pairs: impl Dataset<Batch = (Tensor, Tensor)> + 'static,
        origin: impl Origin + 'static,
    ) -> Self {
        let name = |(input, target)| NamedTensors::from([(INPUT, input), (TARGET, target)]);
        Self { dataset: Mapped::boxed(Box::new(pairs), name), origin: Box::new(origin) }
    }

    /// With dummy targets.
    pub(super) fn unlabelled(inputs: &Tensor, origin: impl Origin + 'static) -> Result<Self> {
        let targets = Tensor::f_zeros(inputs.examples() as i64, (Kind::Uint8, Device::Cpu))?;
        Ok(Self::new(Arrays::new(inputs, &targets)?, origin))
    }
}

/// Where examples came from, to tell a person which one is meant.
pub(crate) trait Origin {
    /// The first column of `predict`.
    fn heading(&self) -> &'static str {
        "row"
    }

    /// Its cell in that column.
    fn name(&self, index: usize) -> String {
        (index + 1).to_string()
    }

    /// What the report calls an example of `split`.
    fn caption(&self, split: &str, index: usize) -> String {
        format!("{split} example {}", self.name(index))
    }

    fn thumbnail(&self, _index: usize) -> Option<Vec<u8>> {
        None
    }

    /// An example's columns and cells, if it is a table's row.
    fn cells(&self, _index: usize) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Each example's cell in a column of the source, for `predict --keep`.
    fn column(&self, _name: &str) -> Result<Vec<&str>> {
        Err(Error::BadInput("only a table has columns to keep".into()))
    }
}

impl dyn Origin {
    /// For the predictions of these examples, with the columns that have these `names`.
    pub(crate) fn spreadsheet<'a>(
        &'a self,
        answers: &'a Answers,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Spreadsheet<'a>> {
        let kept = names.into_iter().map(|name| Ok((name, self.column(name)?)));
        Ok(Spreadsheet { heading: self.heading(), answers, kept: kept.collect::<Result<_>>()? })
    }
}

/// Examples that have only a number.
pub(super) struct Numbered;

impl Origin for Numbered {}
