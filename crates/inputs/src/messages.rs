//! The wording that notes and errors share.

use std::fmt::Display;

const MAX_CHARS: usize = 60;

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
    let mut chars = text.as_ref().chars().map(|c| if c.is_control() { '\u{fffd}' } else { c });
    let start: String = chars.by_ref().take(MAX_CHARS).collect();
    format!("`{start}{}`", if chars.next().is_some() { "…" } else { "" })
}

/// "Did you mean" for a `word` that is none of the `choices`, which can be any text of a file.
pub(crate) fn suggestion(word: &str, choices: &[String]) -> String {
    let word = word.to_lowercase();
    // Comparing takes time in the product of the lengths.
    let short = choices.iter().filter(|choice| choice.chars().nth(MAX_CHARS).is_none());
    let scored = short.map(|choice| (strsim::jaro_winkler(&word, &choice.to_lowercase()), choice));
    match scored.min_by(|a, b| b.0.total_cmp(&a.0)) {
        Some((score, choice)) if score > 0.82 => format!("did you mean {}?", quoted(choice)),
        _ if choices.is_empty() => "there are none".into(),
        _ => format!("the choices are {}", listed(choices.iter().map(quoted))),
    }
}
