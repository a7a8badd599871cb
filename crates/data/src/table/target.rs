//! The column to predict.

use std::path::PathBuf;

use super::kind::{ColumnKind, holds_truths};
use super::numbers::{Content, Notation, holds_codes, read_numbers};
use super::spelling::is_missing_number;
use super::unfit::is_id_or_free_text;
use super::vocabulary::{Census, Lookup};
use super::{DecimalMark, Table};
use crate::limits::check_classes;
use crate::natural_order::sort_classes;
use crate::notes::{advice, counted, listed, quoted};
use crate::numeric::{is_constant, missing_codes};
use crate::split::{check_fraction, split_rows};
use crate::survey::{Findings, Survey, leak_warning};
use crate::task::{Guess, MOST_NUMBERED_CLASSES, unsettled};
use crate::{Error, Result, Split, TaskKind};

/// What has to be known of the target column before a split.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) name: String,
    pub(super) task: TaskKind,
    pub(super) notation: Notation,
    rows: Vec<usize>,
    labels: Vec<i64>,
    pub(super) classes: Vec<String>,
    /// For each of `rows`, a key that it shares with its copies.
    keys: Option<Vec<u64>>,
    notes: Vec<String>,
    path: PathBuf,
}

impl Target {
    /// Examines the column `name`.
    ///
    /// Without a `task`, text, codes such as `007` and whole numbers with up to 20 repeated values
    /// are classes. More whole numbers are classes if the other columns show that they have no
    /// order, and are refused if nothing shows either. Any other numbers are regressed.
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
        let column = table.column(name)?;
        let guess =
            task.map_or_else(|| guess_task(table, column), |task| Ok(Guess::Settled(task)))?;
        let first_task = if let Guess::Settled(task) = guess { task } else { TaskKind::Regress };
        let (mut target, values) = Self::read(table, column, first_task)?;

        let inputs = table.input_columns(column, ignore)?;
        let Findings { task, keys, leaks } = target.survey(table, &inputs, &values, guess);
        let task = task.ok_or_else(|| refuse(table, column, &unsettled(&values)))?;
        if task != first_task {
            let numbered = target.rows;
            target = Self::read(table, column, task)?.0;
            if target.rows != numbered {
                return Self::find_ignoring(table, name, Some(task), ignore);
            }
        }
        let warning = |input: usize| leak_warning(&quoted(&table.names()[input]), &quoted(name));
        target.notes.extend(leaks.into_iter().take(8).map(warning));
        Ok(Self { keys, ..target })
    }

    /// Also gives each row's number, or that of its class.
    fn read(table: &Table, column: usize, task: TaskKind) -> Result<(Self, Vec<f64>)> {
        let name = table.names()[column].clone();
        let (notation, rows, labels, classes, keys, notes) = Default::default();
        let path = table.path.clone();
        let mut target = Self { name, task, notation, rows, labels, classes, keys, notes, path };
        let values = match task {
            TaskKind::Classify => target.find_classes(table, column)?,
            TaskKind::Regress => target.find_values(table, column)?,
        };
        let mut unlabelled =
            (0..table.rows()).filter(|row| target.rows.binary_search(row).is_err());
        if let Some(first) = unlabelled.next() {
            let (rows, cell) = (counted(1 + unlabelled.count(), "row"), table.cite(first, column));
            target.notes.insert(0, format!("left out {rows} with no target, such as {cell}"));
        }
        Ok((target, values))
    }

    fn survey(&self, table: &Table, inputs: &[usize], values: &[f64], guess: Guess) -> Findings {
        let mut survey = Survey::new(values, guess);
        for &input in inputs {
            // A column that cannot be read is refused when the encoding is fitted.
            match ColumnKind::with_values(table, input) {
                Ok((ColumnKind::LeftOut(..), _)) | Err(_) => {}
                Ok((kind, values)) => {
                    let labelled = Vec::from_iter(self.rows.iter().map(|&row| values[row]));
                    survey.add(input, &labelled, matches!(kind, ColumnKind::Categories(_)));
                }
            }
        }
        survey.findings()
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

    /// Holds out `fraction` of the rows that have a target, and of each class. Rows that are copies
    /// of each other stay on one side. The indices are the table's rows.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<Split> {
        check_fraction(fraction)?;
        let labels = match self.task {
            TaskKind::Classify => &self.labels,
            TaskKind::Regress => &vec![0; self.rows.len()],
        };
        let split = split_rows(labels, self.keys.as_deref(), fraction, seed);
        let mut split = split.map_err(|error| Error::bad_file(&self.path, error.to_string()))?;
        for place in split.train.iter_mut().chain(&mut split.val) {
            *place = self.rows[*place];
        }
        Ok(split)
    }

    fn find_values(&mut self, table: &Table, column: usize) -> Result<Vec<f64>> {
        let all = Vec::from_iter(0..table.rows());
        let numbers = read_numbers(table, column, &all, None, &self.notation)?;
        self.notation.missing_codes = missing_codes(&Vec::from_iter(numbers.into_iter().flatten()));
        self.rows = rows_with_values(table, column, None, &self.notation)?;
        let values = read_values(table, column, &self.rows, None, &self.notation)?;
        if is_constant(&values) {
            return Err(refuse(table, column, "has one value, so there is nothing to learn"));
        }
        Ok(values)
    }

    fn find_classes(&mut self, table: &Table, column: usize) -> Result<Vec<f64>> {
        let mut rows = Vec::from_iter(0..table.rows());
        // Among numbers `inf` is no class, and `-` is one only beside other text.
        if matches!(Content::of(table, column, &rows), Content::Numbers)
            && Census::of(table, column, &rows).values.len() > 2
        {
            rows.retain(|&row| !is_missing_number(table.at(row, column)));
        }
        let census = Census::of(table, column, &rows);
        if census.values.is_empty() {
            return Err(refuse(table, column, "has no values"));
        }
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
        self.rows = rows_with_classes(table, column, &self.classes)?;
        self.labels = read_labels(table, column, &self.rows, &self.classes)?;
        Ok(self.labels.iter().map(|&label| label as f64).collect())
    }
}

fn guess_task(table: &Table, column: usize) -> Result<Guess> {
    let (rows, classes) = (Vec::from_iter(0..table.rows()), Guess::Settled(TaskKind::Classify));
    if holds_truths(table, column) {
        return Ok(classes);
    }
    if holds_codes(table, column) {
        let reason = "has leading zeros as codes do, but hardly repeats: say what it is with `--task regress` or `--task classify`";
        let are_classes = !is_id_or_free_text(&Census::of(table, column, &rows));
        return are_classes.then_some(classes).ok_or_else(|| refuse(table, column, reason));
    }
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
                "is text{word} with {} values in {} rows: correct it, or give `--task classify`",
                census.values.len(),
                census.present
            );
            return Err(refuse(table, column, &reason));
        }
        return Ok(classes);
    }
    let numbers = read_numbers(table, column, &rows, None, &Notation::default())?;
    Ok(Guess::of(&Vec::from_iter(numbers.into_iter().flatten()), false))
}

/// The rows that are not missing their class.
pub(super) fn rows_with_classes(
    table: &Table,
    column: usize,
    classes: &[String],
) -> Result<Vec<usize>> {
    let lookup = Lookup::new(classes);
    let are_numbers = classes.iter().all(|class| DecimalMark::either_reads(class));
    let is_absent = |cell| lookup.is_missing(cell) || (are_numbers && is_missing_number(cell));
    some_rows(table, column, (0..table.rows()).filter(|&row| !is_absent(table.at(row, column))))
}

/// The rows that are not missing their number.
pub(super) fn rows_with_values(
    table: &Table,
    column: usize,
    trained: Option<DecimalMark>,
    notation: &Notation,
) -> Result<Vec<usize>> {
    let numbers = read_numbers(table, column, &Vec::from_iter(0..table.rows()), trained, notation)?;
    some_rows(table, column, (0..table.rows()).filter(|&row| numbers[row].is_some()))
}

fn some_rows(
    table: &Table,
    column: usize,
    rows: impl Iterator<Item = usize>,
) -> Result<Vec<usize>> {
    let rows = Vec::from_iter(rows);
    if rows.is_empty() { Err(refuse(table, column, "has no values")) } else { Ok(rows) }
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
    notation: &Notation,
) -> Result<Vec<f64>> {
    let values = read_numbers(table, column, rows, trained, notation)?.into_iter().zip(rows);
    values
        .map(|(value, &row)| value.ok_or_else(|| table.bad_cell(row, column, "is no target")))
        .collect()
}

fn refuse(table: &Table, column: usize, reason: &str) -> Error {
    let name = quoted(&table.names()[column]);
    Error::bad_file(&table.path, format!("the target column {name} {reason}"))
}
