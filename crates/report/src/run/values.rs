//! The predictions of a regression, and the rows where they are furthest off.

use maud::{Markup, Render, html};

use super::{Residual, examples};
use crate::chart::{BLUE, Chart, GREY, Mark, Scale, Series};
use crate::format::number;
use crate::html::table;

pub(super) fn predicted_against_true(target: &str, pairs: &[[f64; 2]]) -> Markup {
    // Spanning truths and predictions alike gives both axes the same range.
    let values = || pairs.iter().flatten().copied().filter(|value| value.is_finite());
    let ends = [values().reduce(f64::min), values().reduce(f64::max)];
    let series = vec![
        Series::new("perfect", Mark::Line, GREY, ends.into_iter().flatten().map(|end| (end, end))),
        Series::new("examples", Mark::Dots, BLUE, pairs.iter().map(|&pair| pair.into())),
    ];
    Chart { title: target, x: ("true", Scale::Linear), y: ("predicted", Scale::Linear), series }
        .html()
}

pub(super) fn worst_rows(worst: &[Residual]) -> Markup {
    let rows = worst.iter().map(|row| {
        let numbers = [row.truth, row.predicted, row.predicted - row.truth];
        let [truth, predicted, error] = numbers.map(|value| number(value).render());
        [examples::with_cells(&row.name, &row.cells), truth, predicted, error]
    });
    html! {
        @if !worst.is_empty() {
            div.card { (table(&["example", "true", "predicted", "error"], 1, rows)) }
        }
    }
}
