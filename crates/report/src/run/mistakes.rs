//! The examples that a classifier got most wrong.

use maud::{Markup, Render, html};

use super::classes::class_name;
use super::{Mistake, examples};
use crate::format::percent;
use crate::html::{data_url, name, table};

/// A gallery if there are pictures, and otherwise a table.
pub(super) fn view(classes: &[String], mistakes: &[Mistake]) -> Markup {
    html! {
        @if mistakes.iter().any(|mistake| mistake.picture.is_some()) {
            div.gallery { @for mistake in mistakes { (tile(classes, mistake)) } }
        } @else if !mistakes.is_empty() {
            @let rows = mistakes.iter().map(|mistake| columns(classes, mistake));
            div.card { (table(&["example", "true", "predicted", "confidence"], 3, rows)) }
        }
    }
}

fn columns(classes: &[String], mistake: &Mistake) -> [Markup; 4] {
    let [truth, predicted] = [mistake.truth, mistake.predicted].map(|at| class_name(classes, at));
    let example = examples::with_cells(&mistake.name, &mistake.cells);
    [example, truth, predicted, percent(mistake.confidence).render()]
}

fn tile(classes: &[String], mistake: &Mistake) -> Markup {
    let [_, truth, predicted, confidence] = columns(classes, mistake);
    html! {
        figure.card {
            @match &mistake.picture {
                Some(bytes) => img alt=(mistake.name) src=(data_url(bytes));,
                None => div.blank { "no picture" },
            }
            figcaption {
                b { (truth) } br;
                "taken for " b.wrong { (predicted) } br;
                small { (confidence) " sure" br; (name(&mistake.name)) }
            }
        }
    }
}
