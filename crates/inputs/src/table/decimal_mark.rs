//! How numbers are written: `1,234.5` or `1.234,5`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::currency::split_currency;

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
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct MarkCounts {
    pub(super) points: usize,
    pub(super) commas: usize,
    pub(super) ambiguous_row: Option<usize>,
}

impl DecimalMark {
    /// The value of a cell, if it is a number that is finite as `f32`.
    pub(super) fn parse(self, cell: &str) -> Option<f64> {
        self.parse_amount(cell).map(|(value, _)| value)
    }

    /// Also gives the currency that the cell names.
    pub(super) fn parse_amount(self, cell: &str) -> Option<(f64, Option<&'static str>)> {
        let plain = cell.parse().ok().filter(|_| self == Self::Point || !cell.contains('.'));
        let amount = plain.map(|value| (value, None)).or_else(|| self.parse_formatted(cell))?;
        (amount.0 as f32).is_finite().then_some(amount)
    }

    /// Also reads grouped thousands, money, percentages and full-width digits.
    fn parse_formatted(self, cell: &str) -> Option<(f64, Option<&'static str>)> {
        let is_digit = |c: char| matches!(c, '0'..='9' | '０'..='９');
        let cell: Cow<str> = if !cell.contains(is_digit) {
            return None;
        } else if cell.is_ascii() {
            cell.into()
        } else if cell.contains(|c: char| c.is_numeric() && !is_digit(c)) {
            // Normalising would turn 10² into 102.
            return None;
        } else {
            cell.nfkc().map(|letter| if letter == '−' { '-' } else { letter }).collect()
        };
        let (cell, outer_sign) = split_sign(&cell);
        let (cell, unit) = cell.strip_suffix('%').map_or((cell, 1.0), |cell| (cell, 100.0));
        let (cell, currency) = split_currency(cell.trim_end_matches(' '));
        let (cell, sign) = if outer_sign.is_some() { (cell, outer_sign) } else { split_sign(cell) };
        Some((sign.unwrap_or(1.0) * self.parse_grouped(cell)? / unit, currency))
    }

    fn parse_grouped(self, cell: &str) -> Option<f64> {
        let (decimal, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if !cell.starts_with(|first: char| first.is_ascii_digit() || first == decimal) {
            return None;
        }
        let (whole, fraction) = cell.split_once(decimal).unwrap_or((cell, ""));
        let groups: Vec<_> = whole.split([group, ' ', '\'', '’']).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
            && !are_thousands(first, rest, whole.contains(','))
        {
            return None;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        [&groups.concat(), point, fraction].concat().parse().ok()
    }
}

/// The value of a number with no more than a sign, a point and an exponent, if finite as `f32`.
#[inline]
pub(super) fn parse_plain(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|&value: &f64| (value as f32).is_finite())
}

/// Accountants write a negative amount in parentheses.
fn split_sign(cell: &str) -> (&str, Option<f64>) {
    let cell = cell.trim_matches(' ');
    let negative = cell.strip_prefix('-').or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
    match (negative, cell.strip_prefix('+')) {
        (Some(unsigned), _) => (unsigned.trim_matches(' '), Some(-1.0)),
        (_, Some(unsigned)) => (unsigned.trim_matches(' '), Some(1.0)),
        _ => (cell, None),
    }
}

/// The value of a cell with a decimal point, or else with a decimal comma.
pub(super) fn parse_number(cell: &str) -> Option<f64> {
    DecimalMark::Point.parse(cell).or_else(|| DecimalMark::Comma.parse(cell))
}

pub(super) fn is_number(cell: &str) -> bool {
    parse_number(cell).is_some()
}

/// Each group must be digits alone, or `1.2e3` would pass for the groups `1` and `2e3`.
fn are_thousands(first: &str, rest: &[&str], has_commas: bool) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let have_length = |groups: &[&str], length| groups.iter().all(|group| group.len() == length);
    let (middle, last) = rest.split_at(rest.len() - 1);
    // India writes 1,20,000.
    let is_indian = has_commas && first.len() <= 2 && have_length(middle, 2);
    matches!(first.as_bytes(), [b'1'..=b'9', ..])
        && first.len() <= 3
        && is_digits(first)
        && rest.iter().all(|group| is_digits(group))
        && have_length(last, 3)
        && (have_length(middle, 3) || is_indian)
}
