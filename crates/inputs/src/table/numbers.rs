//! Reading a column of numbers, with the decimal mark that the table shows.

use super::cells::Table;
use super::content::Content;
use super::decimal_mark::DecimalMark::{self, Comma, Point};
use super::decimal_mark::is_number;
use super::detected::Detected;
use super::kind::NumberFormat;
use super::spelling::{is_missing_number, parse_bool};
use crate::Result;

impl Table {
    /// Reads numbers with this mark, for a file whose cells are ambiguous, as `1,234` is.
    #[must_use]
    pub fn with_decimal_mark(mut self, mark: DecimalMark) -> Self {
        self.detected = Detected { stated_mark: Some(mark), ..Detected::new(self.names().len()) };
        self
    }
}

/// Each row's number, or `None` where it is missing or infinite. Any other text is an error.
pub(super) fn read_numbers(
    table: &Table,
    column: usize,
    rows: &[usize],
    trained: Option<DecimalMark>,
    format: &NumberFormat,
) -> Result<Vec<Option<f64>>> {
    let mark = match table.detected.stated_mark {
        Some(mark) => mark,
        None => MarkCounts::of(table, column).decide(table, column, trained)?,
    };
    let read = |&row: &usize| {
        let cell = table.at(row, column);
        let reason = match mark.parse(cell) {
            Some(value) => return Ok((!format.missing_codes.contains(&value)).then_some(value)),
            None if format.is_boolean && parse_bool(cell).is_some() => {
                return Ok(parse_bool(cell).map(f64::from));
            }
            None if is_missing_number(cell) => return Ok(None),
            None if is_number(cell) => "has another decimal mark than the rest",
            None if cell.parse::<f64>().is_ok() => "is too large for a 32-bit float",
            None if row == 0 => "is not a number: correct it, or remove the row if it gives units",
            None => "is not a number: correct or empty the cell, or ignore the column",
        };
        Err(table.bad_cell(row, column, reason))
    };
    rows.iter().map(read).collect()
}

/// The mark of a training column, unless its cells read alike with either.
pub(super) fn training_mark(
    table: &Table,
    column: usize,
    notes: &mut Vec<String>,
) -> Result<Option<DecimalMark>> {
    if table.detected.stated_mark.is_some() {
        return Ok(table.detected.stated_mark);
    }
    let counts = MarkCounts::of(table, column);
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

/// How many cells of a column can be read only one way, and the first that can be read both ways.
/// The mark belongs to the file and not to a split, so every row counts.
#[derive(Default, PartialEq)]
struct MarkCounts {
    points: usize,
    commas: usize,
    ambiguous_row: Option<usize>,
}

impl MarkCounts {
    fn of(table: &Table, column: usize) -> Self {
        // This many decide it, and reading every cell both ways is slow.
        const ENOUGH: usize = 1000;
        let mut counts = Self::default();
        for (row, cell) in table.cells(column).enumerate() {
            if cell.bytes().all(|byte| byte.is_ascii_digit()) {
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
    fn decide(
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

fn shared_mark(table: &Table) -> Option<DecimalMark> {
    let (mut has_points, mut has_commas) = (false, false);
    for column in 0..table.names().len() {
        let present = (0..table.rows()).filter(|&row| !is_missing_number(table.at(row, column)));
        // Text such as `1,2` or an IP address says nothing about numbers.
        if Content::of(table, column, &Vec::from_iter(present.take(1000))) != Content::Text {
            let counts = MarkCounts::of(table, column);
            has_points |= counts.points > 0;
            has_commas |= counts.commas > 0;
        }
    }
    (has_points != has_commas).then_some(if has_points { Point } else { Comma })
}
