//! Detecting the decimal mark of a column.

use super::cells::Table;
use super::content::Content;
use super::decimal_mark::DecimalMark::{self, Comma, Point};
use super::decimal_mark::MarkCounts;
use super::kind::NumberFormat;
use super::scan::scan;
use super::spelling::is_missing_number;
use crate::Result;

/// The mark of a training column, unless its cells read alike with either.
pub(super) fn training_mark(
    table: &Table,
    column: usize,
    format: &NumberFormat,
    notes: &mut Vec<String>,
) -> Result<Option<DecimalMark>> {
    if table.detected.stated_mark.is_some() {
        return Ok(table.detected.stated_mark);
    }
    let counts = MarkCounts::of(table, column, format);
    if counts == MarkCounts::default() {
        return Ok(None);
    }
    let mark = counts.decide(table, column, None)?;
    if let (Comma, Some(row)) = (mark, counts.undecided_row())
        && table.at(row, column).contains('.')
        && let Some(value) = mark.parse(table.at(row, column))
    {
        let (cell, name) = (table.cite(row, column), table.quoted_name(column));
        notes.push(format!(
            "read {cell} in {name} as {value}, as other columns have decimal commas"
        ));
    }
    Ok(Some(mark))
}

impl MarkCounts {
    /// The mark belongs to the file and not to a split, so every row counts.
    pub(super) fn of(table: &Table, column: usize, format: &NumberFormat) -> Self {
        let count = || Self::count(table, column, format);
        match format.unit {
            Some(_) => count(),
            None => *table.detected.mark_counts[column].get_or_init(count),
        }
    }

    fn count(table: &Table, column: usize, format: &NumberFormat) -> Self {
        // This many decide it, and reading every cell both ways is slow.
        const ENOUGH: usize = 1000;
        let mut counts = Self::default();
        for (row, cell) in scan(table, column, 0..table.rows()) {
            let cell = format.without_unit(cell);
            let is_known = counts.ambiguous_row.is_some() && has_three_decimals(cell);
            if is_known || cell.bytes().all(|byte| byte.is_ascii_digit()) {
                continue;
            }
            match (Point.parse(cell), Comma.parse(cell)) {
                (Some(_), None) => counts.points += 1,
                (None, Some(_)) => counts.commas += 1,
                (point, comma) if point != comma => _ = counts.ambiguous_row.get_or_insert(row),
                _ => {}
            }
            if counts.points + counts.commas == ENOUGH {
                break;
            }
        }
        counts
    }

    fn undecided_row(&self) -> Option<usize> {
        self.ambiguous_row.filter(|_| self.points + self.commas == 0)
    }

    /// The mark that a column's cells show, or else the one that the other columns of numbers agree
    /// on, or else the one that a model was `trained` with. Those two must not disagree.
    pub(super) fn decide(
        &self,
        table: &Table,
        column: usize,
        trained: Option<DecimalMark>,
    ) -> Result<DecimalMark> {
        let Some(row) = self.undecided_row() else {
            // A cell with the rarer mark is then an error.
            return Ok(if self.commas > self.points { Comma } else { Point });
        };
        // Semicolons are the delimiter of the countries that write 1.234 for 1234.
        let suits_point = table.delimiter != b';' && !table.at(row, column).contains(',');
        let reason = "could have a decimal mark or a thousands separator: state the decimal mark, or save the numbers without separators";
        match (*table.detected.shared_mark.get_or_init(|| shared_mark(table)), trained) {
            (Some(mark), _) if trained.is_none_or(|trained| trained == mark) => Ok(mark),
            (None, Some(Comma)) if table.delimiter != b',' => Ok(Comma),
            (None, None | Some(Point)) if suits_point => Ok(Point),
            _ => Err(table.bad_cell(row, column, reason)),
        }
    }
}

/// Whether a cell is like `12.345`, which either mark reads.
fn has_three_decimals(cell: &str) -> bool {
    let [b'1'..=b'9', whole @ .., b'.', a, b, c] = cell.as_bytes() else { return false };
    whole.len() <= 2 && whole.iter().chain([a, b, c]).all(u8::is_ascii_digit)
}

fn shared_mark(table: &Table) -> Option<DecimalMark> {
    let (mut has_points, mut has_commas) = (false, false);
    for column in 0..table.names().len() {
        let present = (0..table.rows()).filter(|&row| !is_missing_number(table.at(row, column)));
        // Text such as `1,2` or an IP address says nothing about numbers.
        if Content::of(table, column, &Vec::from_iter(present.take(1000))) != Content::Text {
            let counts = MarkCounts::of(table, column, &NumberFormat::default());
            has_points |= counts.points > 0;
            has_commas |= counts.commas > 0;
        }
    }
    (has_points != has_commas).then_some(if has_points { Point } else { Comma })
}
