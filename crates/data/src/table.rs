//! Delimited files as spreadsheets save them, and their encoding as tensors.
//!
//! Read a [`Table`], find its [`Target`], split it, and fit an [`Encoding`] on the training rows.
//! Each wraps the type of that name in [`gradkiln_inputs::table`], which has the details and the
//! other methods. The wrappers add tensors, splits and this crate's errors.

use std::path::{Path, PathBuf};

use derive_more::Deref;
use gradkiln_backend::Tensor;
use gradkiln_backend::internal::float_tensor;
pub use gradkiln_inputs::numeric::{Compression, Scale};
pub use gradkiln_inputs::table::DecimalMark;
use gradkiln_inputs::table::{self as plain, Targets};
use gradkiln_inputs::{TaskKind, bail};

use crate::split::{check_fraction, split_rows};
use crate::{Arrays, Result, Split};

/// The cells of a delimited file, as text.
#[derive(Clone, Debug, Deref)]
pub struct Table(plain::Table);

impl Table {
    /// Reads a file. The `expected` column names help to find its header.
    pub fn read(path: impl AsRef<Path>, expected: &[&str]) -> Result<Self> {
        Ok(Self(plain::Table::read(path, expected)?))
    }

    /// Reads a file without a header, whose columns have these `names`.
    pub fn read_with_names(path: impl AsRef<Path>, names: &[&str]) -> Result<Self> {
        Ok(Self(plain::Table::read_with_names(path, names)?))
    }

    /// Reads numbers with this mark, for a file whose cells are ambiguous, as `1,234` is.
    #[must_use]
    pub fn with_decimal_mark(self, mark: DecimalMark) -> Self {
        Self(self.0.with_decimal_mark(mark))
    }

    /// The index of the column with this name, or else with a similar spelling of it.
    pub fn column(&self, name: &str) -> Result<usize> {
        Ok(self.0.column(name)?)
    }

    /// The text of a cell, without its quotes and outer spaces. Rows count from 0.
    pub fn cell(&self, row: usize, column: &str) -> Result<&str> {
        Ok(self.0.cell(row, column)?)
    }
}

/// What has to be known of the target column before a split.
#[derive(Clone, Debug, Deref)]
pub struct Target(#[deref] plain::Target, PathBuf);

impl Target {
    /// Examines the column `name`, and guesses the `task` if none is given.
    pub fn find(table: &Table, name: &str, task: Option<TaskKind>) -> Result<Self> {
        Self::find_ignoring(table, name, task, &[])
    }

    /// As [`find`](Self::find), for a model that will not get the columns to `ignore`.
    pub fn find_ignoring(
        table: &Table,
        name: &str,
        task: Option<TaskKind>,
        ignore: &[&str],
    ) -> Result<Self> {
        Ok(Self(plain::Target::find_ignoring(table, name, task, ignore)?, table.path().into()))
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

    /// Reads a later table. The `names` are for one without a header.
    pub fn read(&self, path: impl AsRef<Path>, names: Option<&[String]>) -> Result<Table> {
        Ok(Table(self.0.read(path, names)?))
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

    /// The rows of `table` that have a target. It is an error if none has.
    pub fn labelled_rows(&self, table: &Table) -> Result<Vec<usize>> {
        Ok(self.0.labelled_rows(table)?)
    }

    /// Notes on the cells of another table that are unlike any in training.
    pub fn surprises(&self, table: &Table) -> Result<Vec<String>> {
        Ok(self.unseen_values(table)?)
    }
}
