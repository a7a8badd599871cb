//! The column to predict.

use super::content::Content;
use super::kind::NumberFormat;
use super::number_format::column_numbers;
use super::numbers::without_nan;
use super::spelling::is_missing_number;
use super::target_cells::TargetCells;
use super::vocabulary::{ValueCounts, similar_spellings};
use crate::analysis::LabelledRows;
use crate::limits::check_classes;
use crate::messages::{counted, listed, quoted};
use crate::natural_order::sort_classes;
use crate::numeric::{is_constant, missing_codes};
use crate::{Result, TaskKind};

/// What has to be known of the target column before a split.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) name: String,
    pub(super) format: NumberFormat,
    pub(super) labelled: LabelledRows,
    classes: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl Target {
    /// The task, whether guessed or forced.
    pub fn task(&self) -> TaskKind {
        if self.classes.is_empty() { TaskKind::Regress } else { TaskKind::Classify }
    }

    /// The table's rows that have a target, in ascending order.
    pub fn rows(&self) -> &[usize] {
        &self.labelled.rows
    }

    /// The class of each of those rows. Empty for regression.
    pub fn labels(&self) -> &[i64] {
        &self.labelled.labels
    }

    /// All that a split needs.
    pub fn labelled(&self) -> &LabelledRows {
        &self.labelled
    }

    /// The classes as the table spells them, in natural order. Empty for regression.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// What was left out or merged, in words for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Reads the `rows` that have a target. Also gives the number of each, or that of its class.
    pub(super) fn read(
        cells: TargetCells,
        task: TaskKind,
        rows: &[usize],
    ) -> Result<(Self, Vec<f64>)> {
        let (format, labelled, classes, notes) = Default::default();
        let name = cells.table.names()[cells.column].clone();
        let mut target = Self { name, format, labelled, classes, notes };
        let values = match task {
            TaskKind::Classify => target.find_classes(cells, rows)?,
            TaskKind::Regress => target.find_values(cells, rows)?,
        };
        Ok((target, values))
    }

    fn find_values(&mut self, cells: TargetCells, rows: &[usize]) -> Result<Vec<f64>> {
        let (format, numbers) = column_numbers(cells.table, cells.column)?;
        let missing_codes = missing_codes(&without_nan(&numbers));
        let has_value =
            |&row: &usize| !numbers[row].is_nan() && !missing_codes.contains(&numbers[row]);
        self.labelled.rows = rows.iter().copied().filter(has_value).collect();
        self.format = NumberFormat { missing_codes, ..format };
        let values = Vec::from_iter(self.rows().iter().map(|&row| numbers[row]));
        if values.is_empty() {
            return Err(cells.error("has no values"));
        }
        if is_constant(&values) {
            return Err(cells.error("has one value, so there is nothing to learn"));
        }
        Ok(values)
    }

    fn find_classes(&mut self, cells: TargetCells, rows: &[usize]) -> Result<Vec<f64>> {
        let TargetCells { table, column } = cells;
        let (candidates, mut rows) = (rows, rows.to_vec());
        // Among numbers `inf` is no class, and `-` is one only beside other text.
        if Content::of(table, column, &rows) == Content::Numbers
            && ValueCounts::of(table, column, &rows).values.len() > 2
        {
            rows.retain(|&row| !is_missing_number(table.at(row, column)));
        }
        let ValueCounts { values, typos, .. } = ValueCounts::of(table, column, &rows);
        if values.is_empty() {
            return Err(cells.error("has no values"));
        }
        if let Err(needs) = check_classes(values.len()) {
            let classes = counted(values.len(), "class");
            return Err(cells.error(&format!("has {classes}, and {needs}")));
        }
        if !typos.is_empty() {
            let pairs = typos.iter().map(|(typo, usual)| [typo, usual].map(quoted).join(" as "));
            self.notes.push(format!("read the class {}", listed(pairs)));
        }
        self.classes = values.into_iter().map(String::from).collect();
        sort_classes(&mut self.classes);
        if let Some((one, other)) = similar_spellings(&self.classes) {
            self.notes.push(format!("{} and {} are two classes", quoted(one), quoted(other)));
        }
        self.labelled.rows = cells.rows_with_classes(&self.classes)?;
        self.labelled.rows.retain(|row| candidates.binary_search(row).is_ok());
        self.labelled.labels = cells.labels(self.rows(), &self.classes)?;
        Ok(self.labels().iter().map(|&label| label as f64).collect())
    }
}
