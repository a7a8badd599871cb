//! The wording that notes and errors share.

use std::fmt::Display;

use gradkiln_backend::internal::closest;

const MOST_LETTERS: usize = 60;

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
    let start: String = letters.by_ref().take(MOST_LETTERS).collect();
    format!("`{start}{}`", if letters.next().is_some() { "…" } else { "" })
}

/// Advice for a `word` that is none of the `choices`, which come from a file and can be anything.
pub(crate) fn advice(word: &str, choices: &[String]) -> String {
    // Likeness takes time in the product of the lengths.
    let short = choices.iter().filter(|choice| choice.chars().nth(MOST_LETTERS).is_none());
    match closest(word, short.map(String::as_str)) {
        Some(choice) => format!("did you mean {}?", quoted(choice)),
        None if choices.is_empty() => "there are none".into(),
        None => format!("the choices are {}", listed(choices.iter().map(quoted))),
    }
}
