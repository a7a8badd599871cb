//! The order in which people list names: `2` before `10`, and `ant` before `Bee`.

use std::cmp::Ordering;

/// Only equal names tie, so a sort never depends on the order in which they were found.
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    tokens(a).cmp(tokens(b)).then_with(|| a.cmp(b))
}

/// Sorts by value if every name is a number, which also orders signs and fractions.
pub(crate) fn sort_classes(names: &mut [String]) {
    names.sort_by(|a, b| compare(a, b));
    let value = |name: &str| name.replace(',', ".").parse::<f64>().ok();
    if names.iter().all(|name| value(name).is_some()) {
        names.sort_by(|a, b| value(a).unwrap_or(0.0).total_cmp(&value(b).unwrap_or(0.0)));
    }
}

/// Each letter alone, and each run of digits with its length, so that no number can overflow.
fn tokens(mut name: &str) -> impl Iterator<Item = (char, usize, &str)> {
    std::iter::from_fn(move || {
        let first = name.chars().next()?;
        if !first.is_ascii_digit() {
            name = &name[first.len_utf8()..];
            return Some((first.to_lowercase().next()?, 0, ""));
        }
        let end = name.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(name.len());
        let digits = name[..end].trim_start_matches('0');
        name = &name[end..];
        Some(('0', digits.len(), digits))
    })
}
