//! The frame of a page and its recurring parts. `maud` escapes every string that is not `Markup`.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, Render, html};

use crate::format::shorten;

/// Forbids scripts and requests, so that even a bug in escaping could do no harm.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; \
                      base-uri 'none'; form-action 'none'";
const MAX_NAME_LENGTH: usize = 80;
/// The characters that fit wherever the style sheet clips a name.
const NEVER_CLIPPED: usize = 12;

pub(crate) fn document(
    title: &str,
    facts: &[(String, String)],
    notes: &[String],
    sections: Markup,
) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    p.brand { "gradkiln report" }
                    h1 { bdi { (title) } }
                    (definitions("facts", facts.iter().map(|(term, fact)| (term, name(fact)))))
                    @for note in notes { p.note dir="auto" { (note) } }
                }
                main { (sections) }
            }
        }
    };
    page.into_string()
}

/// A name of the user's. A long one is whole in its tooltip, and one written from right to left
/// does not reorder its neighbours.
pub(crate) fn name(text: &str) -> Markup {
    let tooltip = (text.chars().count() > NEVER_CLIPPED).then_some(text);
    html! { bdi title=[tooltip] { (shorten(text, MAX_NAME_LENGTH)) } }
}

/// A part of the page, or nothing when it has no body.
pub(crate) fn section(heading: impl Render, body: Markup) -> Markup {
    html! { @if !body.0.is_empty() { section { h2 { (heading) } (body) } } }
}

/// Cards side by side, as far as the screen allows.
pub(crate) fn grid(cards: impl IntoIterator<Item = Markup>) -> Markup {
    let cards = html! { @for card in cards { (card) } };
    html! { @if !cards.0.is_empty() { div.grid { (cards) } } }
}

pub(crate) fn card(caption: impl Render, body: Markup) -> Markup {
    html! { figure.card { figcaption { (caption) } (body) } }
}

pub(crate) fn remark(text: impl Render) -> Markup {
    html! { p.remark { (text) } }
}

pub(crate) fn definitions(
    class: &str,
    pairs: impl Iterator<Item = (impl AsRef<str>, impl Render)>,
) -> Markup {
    let pairs = html! { @for (term, value) in pairs { div { dt { (name(term.as_ref())) } dd { (value) } } } };
    html! { @if !pairs.0.is_empty() { dl class=(class) { (pairs) } } }
}

/// A table whose first `text_columns` are aligned as text, and whose others as numbers.
pub(crate) fn table(
    headings: &[impl Render],
    text_columns: usize,
    rows: impl Iterator<Item = impl IntoIterator<Item = Markup>>,
) -> Markup {
    let class = |column| (column < text_columns).then_some("text");
    html! {
        div.scroll { table.list {
            thead { tr {
                @for (column, heading) in headings.iter().enumerate() {
                    th class=[class(column)] { (heading) }
                }
            } }
            tbody { @for row in rows { tr {
                @for (column, cell) in row.into_iter().enumerate() {
                    td class=[class(column)] { (cell) }
                }
            } } }
        } }
    }
}

pub(crate) fn data_url(picture: &[u8]) -> String {
    let format = if picture.starts_with(b"\x89PNG") { "png" } else { "jpeg" };
    format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(picture))
}
