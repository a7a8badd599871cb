//! The frame of a page and its recurring parts.
//!
//! A parameter of type `&str` is markup unless its function says that it is text. Users' text
//! becomes markup only through [`escape`] and [`name`].

use super::figures::shorten;

/// Forbids scripts and requests, so that a slip in escaping could do no harm.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; \
                      base-uri 'none'; form-action 'none'";
const STYLE: &str = include_str!("style.css");
const LONGEST_NAME: usize = 80;
/// The characters that fit wherever the style sheet clips a name.
const NEVER_CLIPPED: usize = 12;

/// Makes text safe in an element and in a quoted attribute.
pub(crate) fn escape(text: &str) -> String {
    let mut markup = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => markup.push_str("&amp;"),
            '<' => markup.push_str("&lt;"),
            '>' => markup.push_str("&gt;"),
            '"' => markup.push_str("&quot;"),
            '\'' => markup.push_str("&#39;"),
            _ => markup.push(character),
        }
    }
    markup
}

/// Shows text that names something. A long name is whole in its tooltip, and one written from
/// right to left does not reorder its neighbours.
pub(crate) fn name(text: &str) -> String {
    if text.chars().count() <= NEVER_CLIPPED {
        return format!("<bdi>{}</bdi>", escape(text));
    }
    format!("<bdi title=\"{}\">{}</bdi>", escape(text), escape(&shorten(text, LONGEST_NAME)))
}

/// The whole file. The title, the facts and the notes are text.
pub(crate) fn document(
    title: &str,
    facts: &[(String, String)],
    notes: &[String],
    sections: &str,
) -> String {
    let title = escape(title);
    let facts = definitions("facts", facts.iter().map(|(term, fact)| (name(term), name(fact))));
    let notes: String = notes
        .iter()
        .map(|note| format!("<p class=\"note\" dir=\"auto\">{}</p>\n", escape(note)))
        .collect();
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}</style>
</head>
<body>
<header><p class="brand">gradkiln report</p><h1><bdi>{title}</bdi></h1>
{facts}{notes}</header>
<main>
{sections}</main>
</body>
</html>
"#
    )
}

/// A part of the page, or nothing when it has no body.
pub(crate) fn section(heading: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    format!("<section><h2>{heading}</h2>\n{body}</section>\n")
}

/// Cards side by side, as far as the screen allows.
pub(crate) fn grid(cards: &str) -> String {
    if cards.is_empty() { String::new() } else { format!("<div class=\"grid\">\n{cards}</div>\n") }
}

pub(crate) fn card(caption: &str, body: &str) -> String {
    format!("<figure class=\"card\"><figcaption>{caption}</figcaption>\n{body}</figure>\n")
}

pub(crate) fn remark(words: &str) -> String {
    format!("<p class=\"remark\">{words}</p>\n")
}

pub(crate) fn definitions(class: &str, pairs: impl Iterator<Item = (String, String)>) -> String {
    let pairs: String = pairs
        .map(|(term, value)| format!("<div><dt>{term}</dt><dd>{value}</dd></div>\n"))
        .collect();
    if pairs.is_empty() { pairs } else { format!("<dl class=\"{class}\">\n{pairs}</dl>\n") }
}

/// A table whose first `word_columns` hold words, and whose others hold figures.
pub(crate) fn table<Row: AsRef<[String]>>(
    headings: &[impl AsRef<str>],
    word_columns: usize,
    rows: impl Iterator<Item = Row>,
) -> String {
    let cell = |tag: &str, (column, content): (usize, &str)| {
        let class = if column < word_columns { " class=\"words\"" } else { "" };
        format!("<{tag}{class}>{content}</{tag}>")
    };
    let head: String =
        headings.iter().map(AsRef::as_ref).enumerate().map(|each| cell("th", each)).collect();
    let mut body = String::new();
    for row in rows {
        let cells = row.as_ref().iter().map(String::as_str).enumerate();
        body += &format!("<tr>{}</tr>\n", cells.map(|each| cell("td", each)).collect::<String>());
    }
    format!(
        "<div class=\"scroll\"><table class=\"list\"><thead><tr>{head}</tr></thead>\n\
         <tbody>{body}</tbody></table></div>\n"
    )
}
