//! The confusion matrix, or its largest mistakes when it would be too large to read.

use std::cmp::Reverse;

use maud::{Markup, Render, html};

use super::classes::{Counts, class_name, class_stats};
use crate::format::{count, percent};
use crate::html::{card, name, remark, table};

const MAX_CLASSES: usize = 26;
const MAX_PAIRS: usize = 25;

pub(super) fn view(classes: &[String], counts: &Counts) -> Markup {
    if counts.is_empty() {
        remark("The split has no examples.")
    } else if classes.len() <= MAX_CLASSES {
        card("Confusion matrix", matrix(classes, counts))
    } else {
        card("Most confused pairs", pairs(classes, counts))
    }
}

fn matrix(classes: &[String], counts: &Counts) -> Markup {
    let has_long_names = classes.iter().any(|class| class.chars().count() > 3);
    let examples = |truth, predicted| counts.get(&(truth, predicted)).copied().unwrap_or(0);
    html! {
        div.scroll { table.matrix {
            tr class=[has_long_names.then_some("turned")] {
                td {}
                @for class in classes { th scope="col" { (name(class)) } }
            }
            @for (truth, class) in classes.iter().enumerate() { tr {
                th scope="row" { (name(class)) }
                @let total = (0..classes.len()).map(|to| examples(truth, to)).sum();
                @for to in 0..classes.len() { (cell(examples(truth, to), total, to == truth)) }
            } }
        } }
        (remark("Rows are the true classes, and columns the predicted ones."))
    }
}

fn cell(examples: u64, row_total: u64, is_correct: bool) -> Markup {
    if examples == 0 {
        return html! { td.none { "0" } };
    }
    let share = examples as f64 / row_total as f64;
    let class = if is_correct { "hit" } else { "miss" };
    // The root keeps rare mistakes visible beside a full diagonal.
    let style = format!("--shade:{:.2}", share.sqrt());
    html! { td class=(class) style=(style) title=(percent(share)) { (count(examples)) } }
}

fn pairs(classes: &[String], counts: &Counts) -> Markup {
    let mut confused: Vec<_> =
        counts.iter().filter(|&((truth, to), &examples)| truth != to && examples > 0).collect();
    if confused.is_empty() {
        return remark("No class was taken for another.");
    }
    confused.sort_by_key(|(_, examples)| Reverse(**examples));
    let stats = class_stats(counts);
    let rows = confused.into_iter().take(MAX_PAIRS).map(|(&(truth, to), &examples)| {
        let share = percent(examples as f64 / stats[&truth].support as f64).render();
        [class_name(classes, truth), class_name(classes, to), count(examples).render(), share]
    });
    table(&["true", "predicted", "examples", "of the class"], 2, rows)
}
