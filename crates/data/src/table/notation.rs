//! How numbers are written: `1,234.5` or `1.234,5`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::Table;
use super::numbers::Content;
use super::spelling::is_missing_number;
use crate::Result;
use crate::notes::quoted;

/// What separates a number's whole part from its fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

/// How many cells of a column can be read only one way, and the first that can be read both ways.
#[derive(Default)]
struct Evidence {
    points: usize,
    commas: usize,
    open_row: Option<usize>,
}

impl DecimalMark {
    /// The value of a cell, if it is a number that is finite as `f32`.
    pub(super) fn parse(self, cell: &str) -> Option<f64> {
        let plain = cell.parse().ok().filter(|_| self == Self::Point || !cell.contains('.'));
        let value: f64 = plain.or_else(|| self.parse_formatted(cell))?;
        (value as f32).is_finite().then_some(value)
    }

    /// Also reads grouped thousands, currencies, percentages and full-width digits.
    fn parse_formatted(self, cell: &str) -> Option<f64> {
        const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', ' '];
        let (decimal, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let cell: Cow<str> = if cell.is_ascii() {
            cell.into()
        } else if cell.contains(|c: char| c.is_numeric() && !matches!(c, '0'..='9' | '０'..='９'))
        {
            // Normalising would turn 10² into 102.
            return None;
        } else {
            cell.nfkc().map(|letter| if letter == '−' { '-' } else { letter }).collect()
        };
        let (cell, unit) = cell.strip_suffix('%').map_or((&*cell, 1.0), |cell| (cell, 100.0));
        let cell = cell.trim_matches(CURRENCIES);
        let (cell, sign) = match cell.strip_prefix('-') {
            Some(unsigned) => (unsigned, -1.0),
            None => (cell.strip_prefix('+').unwrap_or(cell), 1.0),
        };
        let cell = cell.trim_matches(CURRENCIES);
        if !cell.starts_with(|first: char| first.is_ascii_digit() || first == decimal) {
            return None;
        }

        let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
        let groups: Vec<_> = whole.split([group, ' ', '\'', '’']).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
            && !are_thousands(first, rest)
        {
            return None;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        let value: f64 = [&groups.concat(), point, fraction].concat().parse().ok()?;
        Some(sign * value / unit)
    }

    /// The value of a cell with a point, or else with a comma.
    pub(super) fn either(cell: &str) -> Option<f64> {
        Self::Point.parse(cell).or_else(|| Self::Comma.parse(cell))
    }

    pub(super) fn either_reads(cell: &str) -> bool {
        Self::either(cell).is_some()
    }

    /// The mark that a column's cells show, or else the one that the other columns of numbers agree
    /// on, or else the one that a model was `trained` with. Those two must not disagree.
    ///
    /// It belongs to the file and not to a split, so every row counts.
    pub(super) fn of_column(table: &Table, column: usize, trained: Option<Self>) -> Result<Self> {
        let own = || Self::settled_by(&Evidence::of(table, column), table, column, trained);
        table.stated_mark.map_or_else(own, Ok)
    }

    fn settled_by(
        evidence: &Evidence,
        table: &Table,
        column: usize,
        trained: Option<Self>,
    ) -> Result<Self> {
        let Some(row) = evidence.undecided_row() else {
            // A cell in the rarer notation is then refused as no number.
            return Ok(if evidence.commas > evidence.points { Self::Comma } else { Self::Point });
        };
        // Semicolons are the delimiter of the countries that write 1.234 for 1234.
        let suits_point = table.delimiter != b';' && !table.at(row, column).contains(',');
        match (*table.shared_mark.get_or_init(|| shared_mark(table)), trained) {
            (Some(mark), _) if trained.is_none_or(|trained| trained == mark) => Ok(mark),
            (None, Some(Self::Comma)) if table.delimiter != b',' => Ok(Self::Comma),
            (None, None | Some(Self::Point)) if suits_point => Ok(Self::Point),
            _ => Err(table.bad_cell(
                row,
                column,
                "could have a decimal mark or a thousands separator: state the decimal mark, or save the numbers without separators",
            )),
        }
    }

    /// The mark of a training column, unless its cells read alike with either.
    pub(super) fn shown_by(
        table: &Table,
        column: usize,
        notes: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        if table.stated_mark.is_some() {
            return Ok(table.stated_mark);
        }
        let evidence = Evidence::of(table, column);
        if evidence.points + evidence.commas == 0 && evidence.open_row.is_none() {
            return Ok(None);
        }
        let mark = Self::settled_by(&evidence, table, column, None)?;
        notes.extend(evidence.undecided_row().and_then(|row| mark.guess_note(table, row, column)));
        Ok(Some(mark))
    }

    /// A note if this mark makes thousands of a `1.234` that its own column leaves open.
    fn guess_note(self, table: &Table, row: usize, column: usize) -> Option<String> {
        let text = table.at(row, column);
        let value = self.parse(text).filter(|_| self == Self::Comma && text.contains('.'))?;
        let (cell, name) = (table.cite(row, column), quoted(&table.names()[column]));
        Some(format!("read {cell} in {name} as {value}, as other columns have decimal commas"))
    }
}

/// Each group must be digits alone, or `1.2e3` would pass for the groups `1` and `2e3`.
fn are_thousands(first: &str, rest: &[&str]) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    matches!(first.as_bytes(), [b'1'..=b'9', ..])
        && first.len() <= 3
        && is_digits(first)
        && rest.iter().all(|group| group.len() == 3 && is_digits(group))
}

impl Evidence {
    fn undecided_row(&self) -> Option<usize> {
        self.open_row.filter(|_| self.points + self.commas == 0)
    }

    fn of(table: &Table, column: usize) -> Self {
        // This many settle it, and reading every cell both ways is slow.
        const ENOUGH: usize = 1000;
        let mut evidence = Self::default();
        for row in 0..table.rows() {
            let cell = table.at(row, column);
            if cell.bytes().all(|byte| byte.is_ascii_digit()) {
                continue;
            }
            match (DecimalMark::Point.parse(cell), DecimalMark::Comma.parse(cell)) {
                (Some(_), None) => evidence.points += 1,
                (None, Some(_)) => evidence.commas += 1,
                (point, comma) if point != comma => {
                    evidence.open_row.get_or_insert(row);
                }
                _ => {}
            }
            if evidence.points + evidence.commas == ENOUGH {
                break;
            }
        }
        evidence
    }
}

fn shared_mark(table: &Table) -> Option<DecimalMark> {
    // Text such as `1,2` or an IP address says nothing about numbers.
    let is_numeric = |&column: &usize| {
        let present = (0..table.rows()).filter(|&row| !is_missing_number(table.at(row, column)));
        !matches!(Content::of(table, column, &Vec::from_iter(present.take(1000))), Content::Text)
    };
    let columns =
        (0..table.names().len()).filter(is_numeric).map(|column| Evidence::of(table, column));
    match columns.fold((0, 0), |sum, found| (sum.0 + found.points, sum.1 + found.commas)) {
        (1.., 0) => Some(DecimalMark::Point),
        (0, 1..) => Some(DecimalMark::Comma),
        _ => None,
    }
}
