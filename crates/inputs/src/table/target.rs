//! The column to predict.

use super::cells::Table;
use super::content::{Content, holds_booleans, holds_codes};
use super::decimal_mark::{is_number, parse_number};
use super::detect_kind::kind_and_values;
use super::kind::{ColumnKind, NumberFormat};
use super::numbers::read_numbers;
use super::spelling::is_missing_number;
use super::target_cells::TargetCells;
use super::vocabulary::{ValueCounts, similar_spellings};
use crate::Result;
use crate::analysis::{Analysis, Analyzer, LabelledRows, leak_warning};
use crate::limits::check_classes;
use crate::messages::{counted, listed, quoted};
use crate::natural_order::sort_classes;
use crate::numeric::{is_constant, missing_codes};
use crate::task::{MAX_NUMERIC_CLASSES, TaskGuess, TaskKind, ambiguous_task};

/// What has to be known of the target column before a split.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) name: String,
    pub(super) format: NumberFormat,
    labelled: LabelledRows,
    classes: Vec<String>,
    notes: Vec<String>,
}

impl Target {
    /// Examines the column `name`.
    ///
    /// Without a `task`, text, codes such as `007` and whole numbers with up to 20 repeated values
    /// are classes. More whole numbers are classes if the other columns show that they have no
    /// order, and are an error if nothing shows either. Any other numbers are regressed.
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
        let cells = TargetCells { table, column: table.column(name)? };
        let guess = match task {
            Some(task) => TaskGuess::Certain(task),
            None => guess_task(cells)?,
        };
        let (mut target, values) =
            Self::read(cells, guess.default_task().unwrap_or(TaskKind::Regress))?;

        let inputs = table.input_columns(cells.column, ignore)?;
        let Analysis { task, duplicate_keys, leaks } =
            target.analyze(table, &inputs, &values, guess);
        let task = task.ok_or_else(|| cells.error(&ambiguous_task(&values)))?;
        if task != target.task() {
            let analyzed_rows = target.labelled.rows;
            target = Self::read(cells, task)?.0;
            if target.rows() != analyzed_rows {
                return Self::find_ignoring(table, name, Some(task), ignore);
            }
        }
        for input in leaks {
            target.notes.push(leak_warning(&table.quoted_name(input), &quoted(name)));
        }
        target.labelled.duplicate_keys = duplicate_keys;
        Ok(target)
    }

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

    /// Also gives each row's number, or that of its class.
    fn read(cells: TargetCells, task: TaskKind) -> Result<(Self, Vec<f64>)> {
        let TargetCells { table, column } = cells;
        let (format, labelled, classes, notes) = Default::default();
        let mut target =
            Self { name: table.names()[column].clone(), format, labelled, classes, notes };
        let values = match task {
            TaskKind::Classify => target.find_classes(cells)?,
            TaskKind::Regress => target.find_values(cells)?,
        };
        if let Some(first) = (0..table.rows()).find(|row| target.rows().get(*row) != Some(row)) {
            let (rows, cell) =
                (counted(table.rows() - values.len(), "row"), table.cite(first, column));
            target.notes.insert(0, format!("left out {rows} with no target, such as {cell}"));
        }
        Ok((target, values))
    }

    fn analyze(
        &self,
        table: &Table,
        inputs: &[usize],
        values: &[f64],
        guess: TaskGuess,
    ) -> Analysis {
        let mut analyzer = Analyzer::new(values, guess);
        for &input in inputs {
            // A column that cannot be read is an error when the encoding is fitted.
            match kind_and_values(table, input) {
                Ok((ColumnKind::Unusable(..), _)) | Err(_) => {}
                Ok((kind, values)) => {
                    let labelled = Vec::from_iter(self.rows().iter().map(|&row| values[row]));
                    analyzer.add(input, &labelled, matches!(kind, ColumnKind::Categories(_)));
                }
            }
        }
        analyzer.finish()
    }

    fn find_values(&mut self, cells: TargetCells) -> Result<Vec<f64>> {
        self.format.missing_codes = missing_codes(&present_numbers(cells)?);
        self.labelled.rows = cells.rows_with_values(None, &self.format)?;
        let values = cells.values(self.rows(), None, &self.format)?;
        if is_constant(&values) {
            return Err(cells.error("has one value, so there is nothing to learn"));
        }
        Ok(values)
    }

    fn find_classes(&mut self, cells: TargetCells) -> Result<Vec<f64>> {
        let TargetCells { table, column } = cells;
        let mut rows = table.all_rows();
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
        self.labelled.labels = cells.labels(self.rows(), &self.classes)?;
        Ok(self.labels().iter().map(|&label| label as f64).collect())
    }
}

fn present_numbers(TargetCells { table, column }: TargetCells) -> Result<Vec<f64>> {
    let numbers = read_numbers(table, column, &table.all_rows(), None, &NumberFormat::default())?;
    Ok(numbers.into_iter().flatten().collect())
}

fn guess_task(cells @ TargetCells { table, column }: TargetCells) -> Result<TaskGuess> {
    let (rows, classify) = (table.all_rows(), Ok(TaskGuess::Certain(TaskKind::Classify)));
    if holds_booleans(table, column) {
        return classify;
    }
    if holds_codes(table, column) {
        let reason = "has leading zeros as codes do, but hardly repeats: say what it is with `--task regress` or `--task classify`";
        let are_ids = ValueCounts::of(table, column, &rows).is_id_or_free_text();
        return if are_ids { Err(cells.error(reason)) } else { classify };
    }
    let content = Content::of(table, column, &rows);
    if content == Content::Numbers {
        return Ok(TaskGuess::of(&present_numbers(cells)?, false));
    }
    let counts = ValueCounts::of(table, column, &rows);
    let numbers = Vec::from_iter(counts.values.iter().filter_map(|cell| parse_number(cell)));
    let has_fractions = numbers.iter().any(|number| number.fract() != 0.0);
    let are_quantities =
        numbers.len() > MAX_NUMERIC_CLASSES || (has_fractions && content != Content::Text);
    if !are_quantities && !counts.is_id_or_free_text() {
        return classify;
    }
    let word =
        match table.cells(column).position(|cell| !is_number(cell) && !is_missing_number(cell)) {
            Some(row) if !numbers.is_empty() => {
                format!(" ({} is not a number)", table.cite(row, column))
            }
            _ => String::new(),
        };
    let (values, rows) = (counts.values.len(), counts.present);
    Err(cells.error(&format!(
        "is text{word} with {values} values in {rows} rows: correct it, or give `--task classify`"
    )))
}
