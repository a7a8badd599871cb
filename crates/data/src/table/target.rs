//! The column to predict.

use std::path::PathBuf;

use super::DecimalMark;
use super::Table;
use super::numbers::{Content, are_equal, read_numbers};
use super::spelling::{is_missing, is_missing_number};
use super::unfit::is_id_or_free_text;
use super::vocabulary::{Census, Lookup};
use crate::limits::check_classes;
use crate::natural_order::sort_classes;
use crate::notes::{advice, counted, listed, quoted};
use crate::split::check_fraction;
use crate::task::MOST_NUMBERED_CLASSES;
use crate::{Error, Result, Split, TaskKind, split_at_random, split_by_class};

/// What has to be known of the target column before a split.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) name: String,
    pub(super) task: TaskKind,
    rows: Vec<usize>,
    labels: Vec<i64>,
    pub(super) classes: Vec<String>,
    notes: Vec<String>,
    path: PathBuf,
}

impl Target {
    /// Examines the column `name`. Without a `task`, text and whole numbers with up to 20 repeated
    /// values are classes, and any other numbers are regressed.
    pub fn find(table: &Table, name: &str, task: Option<TaskKind>) -> Result<Self> {
        let column = table.column(name)?;
        let task = task.map_or_else(|| guess_task(table, column), Ok)?;
        let rows = labelled_rows(table, column, task)?;
        let name = table.names()[column].clone();
        let (labels, classes, notes) = Default::default();
        let mut target =
            Self { name, task, rows, labels, classes, notes, path: table.path.clone() };

        let mut unlabelled =
            (0..table.rows()).filter(|row| target.rows.binary_search(row).is_err());
        if let Some(first) = unlabelled.next() {
            let (rows, cell) = (counted(1 + unlabelled.count(), "row"), table.cite(first, column));
            target.notes.push(format!("left out {rows} with no target, such as {cell}"));
        }
        match task {
            TaskKind::Classify => target.find_classes(table, column)?,
            TaskKind::Regress if are_equal(&read_values(table, column, &target.rows, None)?) => {
                return Err(refuse(table, column, "has one value, so there is nothing to learn"));
            }
            TaskKind::Regress => {}
        }
        Ok(target)
    }

    /// The task, whether guessed or forced.
    pub fn task(&self) -> TaskKind {
        self.task
    }

    /// The table's rows that have a target, in rising order.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The class of each of those rows. Empty for regression.
    pub fn labels(&self) -> &[i64] {
        &self.labels
    }

    /// The classes as the table spells them, in natural order. Empty for regression.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// What was left out or merged, in words for the user.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Holds out `fraction` of the rows that have a target, and of each class. The indices are the
    /// table's rows.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<Split> {
        check_fraction(fraction)?;
        let split = match self.task {
            TaskKind::Classify => split_by_class(&self.labels, fraction, seed),
            TaskKind::Regress => split_at_random(self.rows.len(), fraction, seed),
        };
        let mut split = split.map_err(|error| Error::bad_file(&self.path, error.to_string()))?;
        for place in split.train.iter_mut().chain(&mut split.val) {
            *place = self.rows[*place];
        }
        Ok(split)
    }

    fn find_classes(&mut self, table: &Table, column: usize) -> Result<()> {
        let census = Census::of(table, column, &self.rows);
        let count = census.values.len();
        check_classes(count).map_err(|needs| {
            refuse(table, column, &format!("has {}, and {needs}", counted(count, "class")))
        })?;
        if !census.slips.is_empty() {
            let pair =
                |(slip, usual): &(&str, &str)| format!("{} as {}", quoted(slip), quoted(usual));
            self.notes.push(format!("read the class {}", listed(census.slips.iter().map(pair))));
        }
        self.classes = census.values.into_iter().map(String::from).collect();
        sort_classes(&mut self.classes);
        if let Some((one, other)) = Lookup::new(&self.classes).twins(&self.classes) {
            self.notes.push(format!("{} and {} are two classes", quoted(one), quoted(other)));
        }
        self.labels = read_labels(table, column, &self.rows, &self.classes)?;
        Ok(())
    }
}

fn guess_task(table: &Table, column: usize) -> Result<TaskKind> {
    let rows = Vec::from_iter(0..table.rows());
    let content = Content::of(table, column, &rows);
    if !matches!(content, Content::Numbers) {
        let census = Census::of(table, column, &rows);
        let numbers =
            Vec::from_iter(census.values.iter().filter_map(|cell| DecimalMark::either(cell)));
        let has_fractions = numbers.iter().any(|number| number.fract() != 0.0);
        let are_quantities = numbers.len() > MOST_NUMBERED_CLASSES
            || (has_fractions && matches!(content, Content::Mixed(_)));
        if are_quantities || is_id_or_free_text(&census) {
            let is_word = |cell| !DecimalMark::either_reads(cell) && !is_missing_number(cell);
            let word =
                rows.iter().find(|&&row| !numbers.is_empty() && is_word(table.at(row, column)));
            let word = word.map_or(String::new(), |&row| {
                format!(" ({} is not a number)", table.cite(row, column))
            });
            let reason = format!(
                "is text{word} with {} values in {} rows: correct it, or set the task to `classify`",
                census.values.len(),
                census.present
            );
            return Err(refuse(table, column, &reason));
        }
        return Ok(TaskKind::Classify);
    }
    let values: Vec<_> = read_numbers(table, column, &rows, None)?.into_iter().flatten().collect();
    Ok(TaskKind::guess(&values, false))
}

pub(super) fn labelled_rows(table: &Table, column: usize, task: TaskKind) -> Result<Vec<usize>> {
    let mut rows = Vec::from_iter(0..table.rows());
    // Among numbers `inf` is no class, and `-` is one only beside other text.
    let is_numeric = task == TaskKind::Regress || holds_several_numbers(table, column, &rows);
    let is_absent = if is_numeric { is_missing_number } else { is_missing };
    rows.retain(|&row| !is_absent(table.at(row, column)));
    if rows.is_empty() {
        return Err(refuse(table, column, "has no values"));
    }
    Ok(rows)
}

fn holds_several_numbers(table: &Table, column: usize, rows: &[usize]) -> bool {
    matches!(Content::of(table, column, rows), Content::Numbers)
        && Census::of(table, column, rows).values.len() > 2
}

pub(super) fn read_labels(
    table: &Table,
    column: usize,
    rows: &[usize],
    classes: &[String],
) -> Result<Vec<i64>> {
    let lookup = Lookup::new(classes);
    let label = |&row: &usize| {
        let cell = table.at(row, column);
        lookup.find(cell).map(|label| label as i64).ok_or_else(|| {
            let advice = advice(cell, classes);
            table.bad_cell(row, column, format!("is not a class of the training data; {advice}"))
        })
    };
    rows.iter().map(label).collect()
}

pub(super) fn read_values(
    table: &Table,
    column: usize,
    rows: &[usize],
    trained: Option<DecimalMark>,
) -> Result<Vec<f64>> {
    let values = read_numbers(table, column, rows, trained)?.into_iter().zip(rows);
    values
        .map(|(value, &row)| value.ok_or_else(|| table.bad_cell(row, column, "is no target")))
        .collect()
}

fn refuse(table: &Table, column: usize, reason: &str) -> Error {
    let name = quoted(&table.names()[column]);
    Error::bad_file(&table.path, format!("the target column {name} {reason}"))
}
