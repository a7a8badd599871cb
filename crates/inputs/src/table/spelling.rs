//! Which spellings mean the same.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// What R, pandas, databases and spreadsheets write where there is no value.
const MISSING: [&str; 16] = [
    "", "?", "na", "n/a", "<na>", "nan", "null", "\\n", "#n/a", "#na", "#div/0!", "#value!",
    "#ref!", "#name?", "#num!", "#null!",
];

/// These are no value among numbers, though each could be a class.
const MISSING_NUMBER: [&str; 10] =
    ["", ".", "–", "—", "none", "n.a.", "nan", "inf", "infinity", "∞"];

/// How programs and spreadsheets write false and true.
const BOOLEANS: [[&str; 2]; 8] = [
    ["false", "true"],
    ["0", "1"],
    ["0.0", "1.0"],
    ["no", "yes"],
    ["f", "t"],
    ["n", "y"],
    ["falsch", "wahr"],
    ["faux", "vrai"],
];

pub(super) fn parse_bool(cell: &str) -> Option<bool> {
    let position = |pair: &[&str; 2]| pair.iter().position(|word| cell.eq_ignore_ascii_case(word));
    BOOLEANS.iter().find_map(position).map(|position| position == 1)
}

pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub(super) fn is_missing_number(cell: &str) -> bool {
    let unsigned = cell.trim_start_matches(['+', '-']);
    is_missing(cell) || MISSING_NUMBER.iter().any(|word| unsigned.eq_ignore_ascii_case(word))
}

/// The same for `body_mass`, `Body Mass` and `BodyMass`.
pub(super) fn name_key(name: &str) -> String {
    let name = normalised(name);
    name.chars().filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase).collect()
}

/// The same for `New York` and `new  york.`, and for `1` and `1.0`.
pub(super) fn value_key(value: &str) -> String {
    let value = normalised(value);
    match value.parse::<f64>() {
        // Longer numbers would lose digits, and so merge.
        Ok(number) if number.abs() < 1e15 => number.to_string(),
        _ => {
            Vec::from_iter(value.trim_end_matches('.').split_whitespace()).join(" ").to_lowercase()
        }
    }
}

fn normalised(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfkc().collect() }
}
