//! The permutation importance of each column, as bars.

use maud::{Markup, html};

use super::Importance;
use crate::format::{count, number, percent};
use crate::html::{card, grid, name, remark};

const MAX_BARS: usize = 30;

pub(super) fn bars(importances: &[Importance]) -> Markup {
    if importances.is_empty() {
        return html! {};
    }
    let mut shown = Vec::from_iter(importances);
    // `max` turns NaN into its other argument, which sorts it last.
    let rank = |importance: &Importance| importance.loss_increase.max(f64::NEG_INFINITY);
    shown.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    shown.truncate(MAX_BARS);
    let omitted = importances.len() - shown.len();

    let sizes = shown.iter().map(|importance| importance.loss_increase.abs());
    let largest = sizes.filter(|size| size.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
    let width = |value: f64| if value.is_nan() { 0.0 } else { (value.abs() / largest).min(1.0) };
    let body = html! {
        div.bars { @for &Importance { ref column, loss_increase } in shown.iter().copied() {
            (name(column))
            i class=[(loss_increase < 0.0).then_some("negative")]
                style={ "width:" (percent(width(loss_increase))) } {}
            span { (number(loss_increase)) }
        } }
        @if shown.iter().any(|importance| importance.loss_increase < 0.0) {
            (remark("An orange bar is a decrease: the model did better with that column shuffled."))
        }
        @if omitted > 0 { (remark(format!("Columns not shown: {}.", count(omitted)))) }
    };
    grid([card("Increase in the loss when a column is shuffled", body)])
}
