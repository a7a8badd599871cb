//! Precision, recall and F1 of each class.

use std::collections::BTreeMap;

use super::figures::{count, percent};
use super::html::{card, name, remark, table};

const MOST_ROWS: usize = 100;

/// Examples by (truth, predicted).
pub(crate) type Counts = BTreeMap<(usize, usize), u64>;

/// A ratio of nothing to nothing is NaN, and is shown as missing rather than as zero.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) examples: u64,
    predictions: u64,
    hits: u64,
}

impl Tally {
    fn precision(&self) -> f64 {
        self.hits as f64 / self.predictions as f64
    }

    fn recall(&self) -> f64 {
        self.hits as f64 / self.examples as f64
    }

    fn f1(&self) -> f64 {
        2.0 * self.hits as f64 / (self.examples + self.predictions) as f64
    }
}

/// The tally of each class that occurs or was predicted.
pub(crate) fn tallies(counts: &Counts) -> BTreeMap<usize, Tally> {
    let mut tallies = BTreeMap::<usize, Tally>::new();
    for (&(truth, predicted), &examples) in counts.iter().filter(|(_, examples)| **examples > 0) {
        tallies.entry(predicted).or_default().predictions += examples;
        let tally = tallies.entry(truth).or_default();
        tally.examples += examples;
        if truth == predicted {
            tally.hits += examples;
        }
    }
    tallies
}

/// The markup that names a class: its index, if it has no name.
pub(crate) fn class_name(classes: &[String], class: usize) -> String {
    classes.get(class).map_or_else(|| class.to_string(), |text| name(text))
}

pub(crate) fn html(classes: &[String], counts: &Counts) -> String {
    let mut tallies = Vec::from_iter(tallies(counts));
    if tallies.is_empty() {
        return String::new();
    }
    let mut omission = String::new();
    if tallies.len() > MOST_ROWS {
        let all = count(tallies.len());
        omission = remark(&format!("The {MOST_ROWS} classes with the lowest F1, of {all}."));
        tallies
            .sort_by(|(_, a), (_, b)| a.f1().total_cmp(&b.f1()).then(b.examples.cmp(&a.examples)));
    }
    let rows = tallies.iter().take(MOST_ROWS).map(|(class, tally)| {
        let [precision, recall, f1] = [tally.precision(), tally.recall(), tally.f1()].map(percent);
        [class_name(classes, *class), count(tally.examples), precision, recall, f1]
    });
    let table = table(&["class", "examples", "precision", "recall", "F1"], 1, rows);
    card("Each class", &(table + &omission))
}
