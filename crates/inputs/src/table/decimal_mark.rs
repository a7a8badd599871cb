//! How numbers are written: `1,234.5` or `1.234,5`.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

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
}

/// The value of a cell with a decimal point, or else with a decimal comma.
pub(super) fn parse_number(cell: &str) -> Option<f64> {
    DecimalMark::Point.parse(cell).or_else(|| DecimalMark::Comma.parse(cell))
}

pub(super) fn is_number(cell: &str) -> bool {
    parse_number(cell).is_some()
}

/// Each group must be digits alone, or `1.2e3` would pass for the groups `1` and `2e3`.
fn are_thousands(first: &str, rest: &[&str]) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    matches!(first.as_bytes(), [b'1'..=b'9', ..])
        && first.len() <= 3
        && is_digits(first)
        && rest.iter().all(|group| group.len() == 3 && is_digits(group))
}
