//! An example in a table of errors: its name, and the cells of its row.

use maud::{Markup, html};

use crate::format::{MISSING, count};
use crate::html::{name, remark};

/// Further cells are folded away, so that a wide row stays a few lines high.
const MAX_UNFOLDED: usize = 12;
/// Keeps the page small for a table with thousands of columns.
const MAX_CELLS: usize = 100;

pub(super) fn with_cells(example: &str, cells: &[(String, String)]) -> Markup {
    let (shown, omitted) = cells.split_at(cells.len().min(MAX_CELLS));
    let (unfolded, folded) = shown.split_at(shown.len().min(MAX_UNFOLDED));
    html! {
        (name(example))
        @if !unfolded.is_empty() { (list(unfolded)) }
        @if !folded.is_empty() { details {
            summary { (count(cells.len() - unfolded.len())) " more" }
            (list(folded))
            @if !omitted.is_empty() {
                (remark(format!("Columns not shown: {}.", count(omitted.len()))))
            }
        } }
    }
}

fn list(cells: &[(String, String)]) -> Markup {
    html! {
        div.cells { @for (column, value) in cells { span {
            small { (name(column)) } " "
            @if value.trim().is_empty() { (MISSING) } @else { (name(value)) }
        } } }
    }
}
