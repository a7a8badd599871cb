//! Delimited files as spreadsheets save them, and their encoding as tensors.
//!
//! Read a [`Table`], find its [`Target`], split it, and fit an [`Encoding`] on the training rows.
//! The last two add splits and tensors to the types of their names in [`gradkiln_inputs::table`],
//! which has the details and the other methods.

use std::path::PathBuf;

use derive_more::Deref;
use gradkiln_backend::Tensor;
use gradkiln_backend::internal::float_tensor;
pub use gradkiln_inputs::numeric::{Compression, Scale};
use gradkiln_inputs::table::{self as plain, Targets};
pub use gradkiln_inputs::table::{ColumnType, DecimalMark, Layout, Table};
use gradkiln_inputs::{TaskKind, bail};

use crate::split::{check_fraction, split_rows};
use crate::{Arrays, Result, Split};

/// What has to be known of the target column before a split.
#[derive(Clone, Debug, Deref)]
pub struct Target(#[deref] plain::Target, PathBuf);

impl Target {
    /// Examines the column `name`, and guesses the `task` if none is given.
    pub fn find(table: &Table, name: &str, task: Option<TaskKind>) -> Result<Self> {
        Ok(Self(plain::Target::find(table, name, task)?, table.path().into()))
    }

    /// Holds out `fraction` of the rows that have a target, and of each class. Duplicate rows stay
    /// on one side. The indices are the table's rows.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<Split> {
        check_fraction(fraction)?;
        split_rows(self.labelled(), fraction, seed).or_else(|error| bail!(&self.1, "{error}"))
    }
}

/// How a table's columns become a model's inputs and targets. Store it with the model.
#[derive(Clone, Debug, Deref, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct Encoding(plain::Encoding);

impl Encoding {
    /// Fits every column but the target and those to `ignore` on the training `rows`.
    pub fn fit(table: &Table, target: &Target, rows: &[usize], ignore: &[&str]) -> Result<Self> {
        Ok(Self(plain::Encoding::fit(table, target, rows, ignore)?))
    }

    /// As [`fit`](Self::fit), for any number of targets and in either [`Layout`].
    pub fn fit_targets(
        table: &Table,
        targets: &[plain::Target],
        rows: &[usize],
        ignore: &[&str],
        layout: Layout,
    ) -> Result<Self> {
        Ok(Self(plain::Encoding::fit_targets(table, targets, rows, ignore, layout)?))
    }

    /// The inputs of `rows`, as `f32` `[N, width]`. The table needs no target column.
    pub fn inputs(&self, table: &Table, rows: &[usize]) -> Result<Tensor> {
        let (shape, mut written) = (self.input_shape(table, rows)?.map(|side| side as i64), Ok(()));
        let inputs = float_tensor(&shape, |out| written = self.write_inputs(table, rows, out))?;
        written?;
        Ok(inputs)
    }

    /// The targets of `rows`: `i64` `[N]` labels, or standardised `f32` `[N, 1]` values.
    pub fn targets(&self, table: &Table, rows: &[usize]) -> Result<Tensor> {
        Ok(match self.0.targets(table, rows)? {
            Targets::Labels(labels) => Tensor::f_from_slice(&labels)?,
            Targets::Values(values) => Tensor::f_from_slice(&values)?.f_unsqueeze(1)?,
        })
    }

    /// The inputs and targets of `rows`, ready for a [`Loader`](crate::Loader).
    pub fn dataset(&self, table: &Table, rows: &[usize]) -> Result<Arrays> {
        Arrays::new(&self.inputs(table, rows)?, &self.targets(table, rows)?)
    }
}
