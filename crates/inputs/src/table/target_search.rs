//! Finding the targets of a table: their tasks, their rows, and what the inputs show of them.

use rayon::prelude::*;

use super::cells::Table;
use super::detect_kind::kind_and_values;
use super::guess_task::{could_be_quantity, guess_task};
use super::kind::ColumnKind;
use super::plain_numbers::plain_columns;
use super::target::Target;
use super::target_cells::TargetCells;
use crate::analysis::{Analysis, Analyzer, leak_warning};
use crate::messages::{counted, quoted};
use crate::task::{TaskGuess, TaskKind, ambiguous_task};
use crate::{Result, ensure};

/// How many cells are held as numbers at once, while their columns are examined in parallel.
const CELLS_AT_ONCE: usize = 4 << 20;

const REGRESS: TaskGuess = TaskGuess::Certain(TaskKind::Regress);

impl Target {
    /// Examines the column `name`.
    ///
    /// Without a `task`, text, codes such as `007` and whole numbers with up to 20 repeated values
    /// are classes. More whole numbers are classes if the other columns show that they have no
    /// order, and are an error if nothing shows either. Any other numbers are regressed.
    pub fn find(table: &Table, name: &str, task: Option<TaskKind>) -> Result<Self> {
        Ok(Self::find_all(table, &[name], task, &[])?.remove(0))
    }

    /// Examines several targets, none of which is an input. Each has the rows that have them all.
    ///
    /// Without a `task`, whole numbers with more than two values are regressed if another target is.
    pub fn find_all(
        table: &Table,
        names: &[&str],
        task: Option<TaskKind>,
        ignore: &[&str],
    ) -> Result<Vec<Self>> {
        ensure!(!names.is_empty(), "name at least one target column");
        let mut columns = Vec::<TargetCells>::new();
        for name in names {
            let column = table.column(name)?;
            let is_new = columns.iter().all(|cells| cells.column != column);
            ensure!(is_new, "the target {} is given twice", quoted(name));
            columns.push(TargetCells { table, column });
        }
        let mut inputs = table.input_columns(columns[0].column, ignore)?;
        inputs.retain(|&input| columns.iter().all(|cells| cells.column != input));
        let guess = |&cells| task.map_or_else(|| guess_task(cells), |t| Ok(TaskGuess::Certain(t)));
        let mut guesses = columns.iter().map(guess).collect::<Result<Vec<_>>>()?;
        regress_together(&columns, &mut guesses);
        examine(&columns, &inputs, &guesses)
    }
}

fn regress_together(columns: &[TargetCells], guesses: &mut [TaskGuess]) {
    if guesses.contains(&REGRESS) {
        for (&cells, guess) in columns.iter().zip(guesses) {
            if *guess != REGRESS && could_be_quantity(cells) {
                *guess = REGRESS;
            }
        }
    }
}

fn examine(
    columns: &[TargetCells],
    inputs: &[usize],
    guesses: &[TaskGuess],
) -> Result<Vec<Target>> {
    let table = columns[0].table;
    let (mut targets, values) = read_together(columns, guesses)?;
    let analyses = analyze(table, inputs, targets[0].rows(), &values, guesses);
    let decided =
        |analysis: &Analysis| analysis.task.map_or(TaskGuess::Ambiguous(None), TaskGuess::Certain);
    let mut tasks = Vec::from_iter(analyses.iter().map(decided));
    regress_together(columns, &mut tasks);
    if let Some(open) = tasks.iter().position(|task| task.default_task().is_none()) {
        return Err(columns[open].error(&ambiguous_task(&values[open])));
    }
    if targets.iter().zip(&tasks).any(|(target, task)| Some(target.task()) != task.default_task()) {
        let analyzed_rows = targets.swap_remove(0).labelled.rows;
        targets = read_together(columns, &tasks)?.0;
        if targets[0].rows() != analyzed_rows {
            return examine(columns, inputs, &tasks);
        }
    }
    for (target, analysis) in targets.iter_mut().zip(analyses) {
        let name = quoted(&target.name);
        let warning = |&input: &usize| leak_warning(&table.quoted_name(input), &name);
        target.notes.extend(analysis.leaks.iter().map(warning));
        target.labelled.duplicate_keys = analysis.duplicate_keys;
    }
    Ok(targets)
}

/// The targets on the rows that have them all, and the values of each.
fn read_together(
    columns: &[TargetCells],
    guesses: &[TaskGuess],
) -> Result<(Vec<Target>, Vec<Vec<f64>>)> {
    let table = columns[0].table;
    let (mut rows, mut example) = (table.all_rows(), None);
    // Fewer rows may have fewer classes, so the targets are read until they agree.
    loop {
        let read = |(&cells, guess): (_, &TaskGuess)| {
            Target::read(cells, guess.default_task().unwrap_or(TaskKind::Regress), &rows)
        };
        let (mut targets, values): (Vec<_>, Vec<_>) =
            columns.iter().zip(guesses).map(read).collect::<Result<_>>()?;
        for (target, cells) in targets.iter().zip(columns) {
            let mut labelled = target.rows().iter().peekable();
            rows.retain(|&row| {
                while labelled.next_if(|&&other| other < row).is_some() {}
                let has_target = labelled.peek() == Some(&&row);
                if !has_target {
                    example.get_or_insert_with(|| table.cite(row, cells.column));
                }
                has_target
            });
        }
        ensure!(!rows.is_empty(), &table.path, "no row has all of the targets");
        if targets.iter().all(|target| target.rows() == rows) {
            if let Some(cell) = example {
                let count = counted(table.rows() - rows.len(), "row");
                let lack = if columns.len() == 1 { "no target" } else { "a target missing" };
                targets[0].notes.insert(0, format!("left out {count} with {lack}, such as {cell}"));
            }
            return Ok((targets, values));
        }
    }
}

fn analyze(
    table: &Table,
    inputs: &[usize],
    rows: &[usize],
    values: &[Vec<f64>],
    guesses: &[TaskGuess],
) -> Vec<Analysis> {
    let analyzers = values.iter().zip(guesses).map(|(values, &guess)| Analyzer::new(values, guess));
    let mut analyzers = Vec::from_iter(analyzers);
    // A column that cannot be read is an error when the encoding is fitted.
    let read = |(&input, plain): (&usize, _)| match kind_and_values(table, input, plain).ok()? {
        (ColumnKind::Unusable(..), _) => None,
        (kind, values) if values.len() == rows.len() => Some((input, kind, values)),
        (kind, values) => Some((input, kind, rows.iter().map(|&row| values[row]).collect())),
    };
    for batch in inputs.chunks((CELLS_AT_ONCE / table.rows().max(1)).max(2)) {
        let columns = batch.par_iter().zip(plain_columns(table, batch));
        for (input, kind, values) in columns.filter_map(read).collect::<Vec<_>>() {
            for analyzer in &mut analyzers {
                match kind {
                    ColumnKind::Text => analyzer.add_text(&values),
                    _ => {
                        analyzer.add(input, &values, matches!(kind, ColumnKind::Categories { .. }))
                    }
                }
            }
        }
    }
    analyzers.into_iter().map(Analyzer::finish).collect()
}
