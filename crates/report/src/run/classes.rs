//! A confusion matrix, and the precision, recall and F1 of each class that follow from it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Markup, Render, html};

use crate::format::{count, percent};
use crate::html::{card, name, remark, table};

const MAX_ROWS: usize = 100;
/// A larger matrix could not be read, so only its most confused pairs are shown.
const MAX_CLASSES: usize = 26;
const MAX_PAIRS: usize = 25;

/// Examples by (true, predicted) class.
type Counts = BTreeMap<(usize, usize), u64>;

#[derive(Default)]
struct ClassStats {
    support: u64,
    predictions: u64,
    true_positives: u64,
}

impl ClassStats {
    fn f1(&self) -> f64 {
        2.0 * self.true_positives as f64 / (self.support + self.predictions) as f64
    }
}

/// The statistics of each class that occurs or was predicted.
fn class_stats(counts: &Counts) -> BTreeMap<usize, ClassStats> {
    let mut all = BTreeMap::<usize, ClassStats>::new();
    for (&(truth, predicted), &examples) in counts.iter().filter(|(_, examples)| **examples > 0) {
        all.entry(predicted).or_default().predictions += examples;
        let stats = all.entry(truth).or_default();
        stats.support += examples;
        if truth == predicted {
            stats.true_positives += examples;
        }
    }
    all
}

/// A class with no name is shown as its index.
pub(super) fn class_name(classes: &[String], class: usize) -> Markup {
    classes.get(class).map_or_else(|| class.render(), |text| name(text))
}

pub(super) fn per_class(classes: &[String], counts: &Counts) -> Markup {
    let mut all = Vec::from_iter(class_stats(counts));
    if all.is_empty() {
        return html! {};
    }
    let mut omission = html! {};
    if all.len() > MAX_ROWS {
        let total = count(all.len());
        omission = remark(format!("The {MAX_ROWS} classes with the lowest F1, of {total}."));
        all.sort_by(|(_, a), (_, b)| a.f1().total_cmp(&b.f1()).then(b.support.cmp(&a.support)));
    }
    let rows = all.iter().take(MAX_ROWS).map(|(class, stats)| {
        // 0 / 0 is NaN, which is shown as missing rather than as zero.
        let precision = stats.true_positives as f64 / stats.predictions as f64;
        let recall = stats.true_positives as f64 / stats.support as f64;
        let [precision, recall, f1] = [precision, recall, stats.f1()].map(|x| percent(x).render());
        [class_name(classes, *class), count(stats.support).render(), precision, recall, f1]
    });
    let table = table(&["class", "examples", "precision", "recall", "F1"], 1, rows);
    card("Each class", html! { (table) (omission) })
}

pub(super) fn confusion(classes: &[String], counts: &Counts) -> Markup {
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
