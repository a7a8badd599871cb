//! Precision, recall and F1 of each class.

use std::collections::BTreeMap;

use maud::{Markup, Render, html};

use crate::format::{count, percent};
use crate::html::{card, name, remark, table};

const MAX_ROWS: usize = 100;

/// Examples by (true, predicted) class.
pub(super) type Counts = BTreeMap<(usize, usize), u64>;

#[derive(Default)]
pub(super) struct ClassStats {
    pub(super) support: u64,
    predictions: u64,
    true_positives: u64,
}

impl ClassStats {
    fn f1(&self) -> f64 {
        2.0 * self.true_positives as f64 / (self.support + self.predictions) as f64
    }
}

/// The statistics of each class that occurs or was predicted.
pub(super) fn class_stats(counts: &Counts) -> BTreeMap<usize, ClassStats> {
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

pub(super) fn view(classes: &[String], counts: &Counts) -> Markup {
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
