//! The trained model's scores beside those of a trivial model.

use maud::{Markup, Render, html};

use super::Baseline;
use crate::format::number;
use crate::html::{card, grid, name, table};

pub(super) fn view(baselines: &[Baseline]) -> Markup {
    if baselines.is_empty() {
        return html! {};
    }
    let rows = baselines.iter().map(|Baseline { metric, model, trivial, rule }| {
        [name(metric), name(rule), number(*trivial).render(), html! { b { (number(*model)) } }]
    });
    grid([card("Scores", table(&["metric", "trivial rule", "trivial", "trained"], 2, rows))])
}
