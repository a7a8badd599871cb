//! The wording that notes and errors share.

use std::fmt::Display;

/// Such as "1 row" and "2 rows".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// The first few of `items`, and how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(8).map(|item| item.to_string()).collect();
    match items.count() {
        0 => first.join(", "),
        more => format!("{} and {more} more", first.join(", ")),
    }
}

/// Text from a file in backticks, cut short, and with nothing that a terminal would act on.
pub(crate) fn quoted(text: impl AsRef<str>) -> String {
    let mut letters = text.as_ref().chars().map(|c| if c.is_control() { '\u{fffd}' } else { c });
    let start: String = letters.by_ref().take(60).collect();
    format!("`{start}{}`", if letters.next().is_some() { "…" } else { "" })
}
