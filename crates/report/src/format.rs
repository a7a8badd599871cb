//! Numbers and labels, as short as a reader wants them.

/// Stands for a number that does not exist.
pub(crate) const MISSING: &str = "–";

/// Four significant digits, without trailing zeros.
pub(crate) fn number(value: f64) -> String {
    significant(value, 4)
}

/// Rounds to `digits` significant digits, but keeps every digit before the point.
pub(crate) fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 {
        return "0".into();
    }
    if !value.is_finite() {
        return value.to_string().replace("inf", "∞");
    }
    let scientific = format!("{value:.*e}", digits - 1);
    let rounded: f64 = scientific.parse().unwrap_or(value);
    if !(1e-4..1e7).contains(&rounded.abs()) {
        format!("{rounded:e}")
    } else if value.abs() >= 10f64.powi(digits as i32) {
        format!("{value:.0}")
    } else {
        rounded.to_string()
    }
}

pub(crate) fn percent(fraction: f64) -> String {
    if fraction.is_finite() { format!("{:.1}%", 100.0 * fraction) } else { MISSING.into() }
}

/// A whole number with thousands separators.
pub(crate) fn count(whole: impl ToString) -> String {
    let mut digits = whole.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// Cuts out the middle of a long text, as names of files and settings differ at either end.
pub(crate) fn shorten(text: &str, max_length: usize) -> String {
    let length = text.chars().count();
    if length <= max_length {
        return text.into();
    }
    let (head, tail) = (max_length / 2, (max_length - 1) / 2);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(length - tail)).collect()
}
