//! The pages of a report: plain data in, one self-contained HTML file out.
//!
//! A page runs no script and makes no request. Nothing here reads a file or touches a tensor.

mod axis;
mod chart;
mod classes;
mod confusion;
mod curves;
mod figures;
mod html;
mod mistakes;
mod parameters;
mod run;
mod series;
mod study;
#[cfg(test)]
mod tests;
mod trials;

use std::collections::BTreeMap;

/// One line of `metrics.jsonl`.
pub(crate) struct Line {
    pub(crate) is_epoch: bool,
    pub(crate) epoch: u64,
    pub(crate) step: u64,
    pub(crate) lr: f64,
    /// Only those named `train/…` and `val/…` are plotted.
    pub(crate) values: BTreeMap<String, f64>,
}

/// An example that a classifier got wrong.
pub(crate) struct Mistake {
    pub(crate) name: String,
    /// The bytes of a PNG or JPEG file.
    pub(crate) picture: Option<Vec<u8>>,
    pub(crate) truth: usize,
    pub(crate) predicted: usize,
    /// The probability that the model gave to `predicted`.
    pub(crate) confidence: f64,
}

/// What the saved model predicts on one split.
pub(crate) enum Scores {
    Classes {
        split: String,
        classes: Vec<String>,
        /// Examples by (truth, predicted); an absent pair has none.
        counts: BTreeMap<(usize, usize), u64>,
        /// The worst first.
        mistakes: Vec<Mistake>,
    },
    Values {
        split: String,
        target: String,
        /// Truth and prediction, for a sample that is small enough to draw.
        pairs: Vec<[f64; 2]>,
    },
}

/// The report on one training run.
pub(crate) struct RunPage {
    pub(crate) title: String,
    pub(crate) facts: Vec<(String, String)>,
    /// The saved model's metrics.
    pub(crate) metrics: BTreeMap<String, f64>,
    pub(crate) lines: Vec<Line>,
    pub(crate) scores: Option<Scores>,
    pub(crate) notes: Vec<String>,
    /// The resolved recipe, as TOML.
    pub(crate) recipe: String,
}

/// The value of one parameter in one trial.
pub(crate) enum Setting {
    Number { value: f64, is_log: bool },
    Choice(String),
}

/// One trial of a search.
pub(crate) struct TrialRow {
    pub(crate) number: u64,
    /// `complete`, `pruned`, `failed` or `running`.
    pub(crate) state: String,
    pub(crate) value: Option<f64>,
    pub(crate) settings: BTreeMap<String, Setting>,
    /// The watched metric at each step where the trial reported it.
    pub(crate) curve: Vec<(u64, f64)>,
}

/// The report on one search.
pub(crate) struct StudyPage {
    pub(crate) title: String,
    pub(crate) facts: Vec<(String, String)>,
    /// The name of the metric that the search optimises.
    pub(crate) watched: String,
    pub(crate) maximize: bool,
    pub(crate) trials: Vec<TrialRow>,
    /// Each parameter's share, as a fraction.
    pub(crate) importances: Vec<(String, f64)>,
    pub(crate) notes: Vec<String>,
}

impl RunPage {
    pub(crate) fn html(&self) -> String {
        html::document(&self.title, &self.facts, &self.notes, &run::sections(self))
    }
}

impl StudyPage {
    pub(crate) fn html(&self) -> String {
        html::document(&self.title, &self.facts, &self.notes, &study::sections(self))
    }
}
