//! The targets of a table's rows.

use ndarray::{Array1, Array2};

use super::Encoding;
use crate::numeric::Scale;
use crate::table::cells::Table;
use crate::table::target_column::TargetColumn;
use crate::{Result, TaskKind, check_indices, ensure};

/// The targets of some rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Indices into [`Encoding::classes`].
    Labels(Vec<i64>),
    /// Numbers, standardised by [`Encoding::target_scale`].
    Values(Vec<f32>),
}

impl Encoding {
    /// Every target, in the order in which they were given. There is at least one.
    pub fn target_columns(&self) -> &[TargetColumn] {
        &self.targets.0
    }

    /// The task of the first target.
    pub fn task(&self) -> TaskKind {
        if self.target_scale().is_some() { TaskKind::Regress } else { TaskKind::Classify }
    }

    /// The name of the first target column.
    pub fn target(&self) -> &str {
        self.target_columns()[0].name()
    }

    /// The classes of the first target as the data spells them. Empty for regression.
    pub fn classes(&self) -> &[String] {
        self.target_columns()[0].classes()
    }

    /// How the first target is standardised, if it is regressed.
    pub fn target_scale(&self) -> Option<Scale> {
        self.target_columns()[0].scale()
    }

    /// The first target of `rows`.
    pub fn targets(&self, table: &Table, rows: &[usize]) -> Result<Targets> {
        check_indices(rows, table.rows())?;
        let values = self.target_columns()[0].encode(table, rows, self.mark_of(self.target()))?;
        Ok(match self.task() {
            TaskKind::Classify => Targets::Labels(values.iter().map(|&v| v as i64).collect()),
            TaskKind::Regress => Targets::Values(values),
        })
    }

    /// Every target of `rows`, as `[N, targets]`: the index of a class, or a standardised value.
    pub fn target_matrix(&self, table: &Table, rows: &[usize]) -> Result<Array2<f32>> {
        check_indices(rows, table.rows())?;
        let mut matrix = Array2::zeros([rows.len(), self.target_columns().len()]);
        for (target, mut out) in self.target_columns().iter().zip(matrix.columns_mut()) {
            out.assign(&Array1::from(target.encode(table, rows, self.mark_of(target.name()))?));
        }
        Ok(matrix)
    }

    /// The rows of `table` that have every target. It is an error if none has.
    pub fn labelled_rows(&self, table: &Table) -> Result<Vec<usize>> {
        let mut rows = table.all_rows();
        for target in self.target_columns() {
            let labelled = target.labelled_rows(table, self.mark_of(target.name()))?;
            rows.retain(|row| labelled.binary_search(row).is_ok());
        }
        ensure!(!rows.is_empty(), &table.path, "no row has all of the targets");
        Ok(rows)
    }
}
