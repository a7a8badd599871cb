//! What a target column alone says of the task.

use super::content::{Content, holds_booleans, holds_codes};
use super::decimal_mark::{is_number, parse_number};
use super::kind::ColumnType;
use super::number_format::column_numbers;
use super::numbers::without_nan;
use super::spelling::is_missing_number;
use super::target_cells::TargetCells;
use super::vocabulary::ValueCounts;
use crate::Result;
use crate::numeric::distinct;
use crate::task::{MAX_NUMERIC_CLASSES, TaskGuess, TaskKind};

pub(super) fn guess_task(cells: TargetCells) -> Result<TaskGuess> {
    match cells.table.detected.stated_types[cells.column] {
        None => guess_from_values(cells),
        Some(ColumnType::Number) => Ok(TaskGuess::Certain(TaskKind::Regress)),
        Some(ColumnType::Category) => Ok(TaskGuess::Certain(TaskKind::Classify)),
        Some(_) => Err(cells.error("can be a number or a category, but not a date or a text")),
    }
}

/// Whether a column that may have been taken for classes could as well be a count or a score.
pub(super) fn could_be_quantity(TargetCells { table, column }: TargetCells) -> bool {
    table.detected.stated_types[column].is_none()
        && !holds_codes(table, column)
        && column_numbers(table, column)
            .is_ok_and(|(_, values)| distinct(&without_nan(&values)).len() > 2)
}

fn guess_from_values(cells @ TargetCells { table, column }: TargetCells) -> Result<TaskGuess> {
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
        return Ok(TaskGuess::of(&without_nan(&column_numbers(table, column)?.1), false));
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
