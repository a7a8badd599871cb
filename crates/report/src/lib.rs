//! The pages of a report: plain data in, one self-contained HTML file out.
//!
//! A page runs no script and makes no request. Nothing here reads a file or touches a tensor.

#![allow(missing_docs, missing_debug_implementations)]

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
pub struct Line {
    pub is_epoch: bool,
    pub epoch: u64,
    pub step: u64,
    pub lr: f64,
    /// Only those named `train/…` and `val/…` are plotted.
    pub values: BTreeMap<String, f64>,
}

/// An example that a classifier got wrong.
pub struct Mistake {
    pub name: String,
    /// The bytes of a PNG or JPEG file.
    pub picture: Option<Vec<u8>>,
    pub truth: usize,
    pub predicted: usize,
    /// The probability that the model gave to `predicted`.
    pub confidence: f64,
}

/// What the saved model predicts on one split.
pub enum Scores {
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
pub struct RunPage {
    pub title: String,
    pub facts: Vec<(String, String)>,
    /// The saved model's metrics.
    pub metrics: BTreeMap<String, f64>,
    pub lines: Vec<Line>,
    pub scores: Option<Scores>,
    pub notes: Vec<String>,
    /// The resolved recipe, as TOML.
    pub recipe: String,
}

/// The value of one parameter in one trial.
pub enum Setting {
    Number { value: f64, is_log: bool },
    Choice(String),
}

/// One trial of a search.
pub struct TrialRow {
    pub number: u64,
    /// `complete`, `pruned`, `failed` or `running`.
    pub state: String,
    pub value: Option<f64>,
    pub settings: BTreeMap<String, Setting>,
    /// The watched metric at each step where the trial reported it.
    pub curve: Vec<(u64, f64)>,
}

/// The report on one search.
pub struct StudyPage {
    pub title: String,
    pub facts: Vec<(String, String)>,
    /// The name of the metric that the search optimises.
    pub watched: String,
    pub maximize: bool,
    pub trials: Vec<TrialRow>,
    /// Each parameter's share, as a fraction.
    pub importances: Vec<(String, f64)>,
    pub notes: Vec<String>,
}

impl RunPage {
    pub fn html(&self) -> String {
        html::document(&self.title, &self.facts, &self.notes, &run::sections(self))
    }
}

impl StudyPage {
    pub fn html(&self) -> String {
        html::document(&self.title, &self.facts, &self.notes, &study::sections(self))
    }
}
