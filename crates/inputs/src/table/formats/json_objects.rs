//! The objects of a JSON Lines file, for tables and for a language model's documents.

use std::borrow::Cow;

use serde::Deserialize;

use super::document::cause;
use crate::table::record::trim;

/// What Python writes for the numbers that JSON lacks, and the JSON for each.
const NON_FINITE: [(&str, &str); 3] =
    [("NaN", "null"), ("Infinity", "\"inf\""), ("-Infinity", "\"-inf\"")];

/// Each line's number and JSON, which an empty line and a Markdown fence lack.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, Option<Cow<'_, str>>)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(trim);
    let has_json = |line: &str| !line.is_empty() && !line.starts_with("```");
    (1..).zip(lines.map(move |line| has_json(line).then(|| with_finite_numbers(line))))
}

/// An error continues a sentence that starts with the line's number.
pub(crate) fn parse<'a, T: Deserialize<'a>>(object: &'a str) -> Result<T, String> {
    const ADVICE: &str =
        "write one object on each line, as pandas' `to_json(orient=\"records\", lines=True)` does";
    if object.starts_with('[') {
        return Err(format!(" starts a JSON array: {ADVICE}"));
    } else if object == "{" || !object.starts_with('{') {
        return Err(format!(" is not a whole JSON object: {ADVICE}"));
    }
    serde_json::from_str(object).map_err(|error| {
        format!(" is not valid JSON: {} at character {}", without_position(&error), error.column())
    })
}

/// The parser sees one line, so it counts every error as on the first.
pub(super) fn without_position(error: &serde_json::Error) -> String {
    cause(error.to_string().split(" at line ").next().unwrap_or_default())
}

fn with_finite_numbers(line: &str) -> Cow<'_, str> {
    if !line.contains("NaN") && !line.contains("Infinity") {
        return line.into();
    }
    let (mut json, mut rest) = (String::new(), line);
    let (mut is_in_string, mut is_escaped) = (false, false);
    while let Some(letter) = rest.chars().next() {
        let word = NON_FINITE.iter().find(|(word, _)| !is_in_string && rest.starts_with(word));
        let same = &rest[..letter.len_utf8()];
        let (old, new) = word.copied().unwrap_or((same, same));
        json.push_str(new);
        rest = &rest[old.len()..];
        is_in_string ^= letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
    }
    json.into()
}
