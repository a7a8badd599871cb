//! The page of a training run.

mod baselines;
mod classes;
mod curves;
mod examples;
mod importances;
mod mistakes;
mod values;

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::format::number;
use crate::html::{card, data_url, definitions, document, grid, name, section};

/// The report on one training run. A part that is empty is left out.
#[derive(Clone, Debug, Default)]
pub struct RunPage {
    /// The page's heading.
    pub title: String,
    /// Labels and values to show under the heading, such as the number of epochs.
    pub facts: Vec<(String, String)>,
    /// The saved model's metrics.
    pub metrics: BTreeMap<String, f64>,
    /// The log, in order.
    pub lines: Vec<Line>,
    /// What the task has logged as images: the caption and the PNG file of each.
    pub pictures: Vec<(String, Vec<u8>)>,
    /// The saved model's predictions, one for each target.
    pub scores: Vec<Scores>,
    /// What a trivial model scores on the same examples.
    pub baselines: Vec<Baseline>,
    /// How much the saved model relies on each column, in any order.
    pub importances: Vec<Importance>,
    /// Warnings, which are shown at the top.
    pub notes: Vec<String>,
    /// The run's settings, as TOML.
    pub recipe: String,
}

/// One line of a run's log.
#[derive(Clone, Debug)]
pub struct Line {
    /// Whether the values are of a whole epoch, and not of a step.
    pub is_epoch: bool,
    /// The epoch, from 1.
    pub epoch: u64,
    /// The optimizer steps so far.
    pub step: u64,
    /// The learning rate.
    pub lr: f64,
    /// The metrics. Those named `train/…` and `val/…` are plotted.
    pub values: BTreeMap<String, f64>,
}

/// The trivial model's score beside the trained one's.
#[derive(Clone, Debug)]
pub struct Baseline {
    /// The metric's name.
    pub metric: String,
    /// The trained model's score.
    pub model: f64,
    /// The trivial model's score.
    pub trivial: f64,
    /// What the trivial model predicts, such as "always the mean".
    pub rule: String,
}

/// How much the loss rises when one column is shuffled. The 30 largest are shown as bars.
#[derive(Clone, Debug)]
pub struct Importance {
    /// The column's name.
    pub column: String,
    /// It may be negative or NaN.
    pub loss_increase: f64,
}

/// What a model predicts on one split.
#[derive(Clone, Debug)]
pub enum Scores {
    /// The predictions of a classifier.
    Classes {
        /// The split's name.
        split: String,
        /// The name of what is predicted, for the headings.
        target: Option<String>,
        /// The names of the classes, by index.
        classes: Vec<String>,
        /// The confusion matrix: examples by (true, predicted) class. A missing pair has none.
        counts: BTreeMap<(usize, usize), u64>,
        /// The worst first.
        mistakes: Vec<Mistake>,
    },
    /// The predictions of a regression.
    Values {
        /// The split's name.
        split: String,
        /// The name of what is predicted.
        target: String,
        /// The true and the predicted value of each example.
        pairs: Vec<[f64; 2]>,
        /// The rows with the largest errors, the worst first.
        worst: Vec<Residual>,
    },
}

/// An example that a classifier got wrong.
#[derive(Clone, Debug)]
pub struct Mistake {
    /// What identifies the example, such as its file or row.
    pub name: String,
    /// The bytes of a PNG or JPEG file.
    pub picture: Option<Vec<u8>>,
    /// The index of the true class.
    pub truth: usize,
    /// The index of the predicted class.
    pub predicted: usize,
    /// The probability that the model gave to `predicted`.
    pub confidence: f64,
    /// The row's columns and values. It may be empty.
    pub cells: Vec<(String, String)>,
}

/// A row on which a regression is far off.
#[derive(Clone, Debug)]
pub struct Residual {
    /// What identifies the row, such as its number.
    pub name: String,
    /// The true value.
    pub truth: f64,
    /// The predicted value.
    pub predicted: f64,
    /// The row's columns and values. It may be empty.
    pub cells: Vec<(String, String)>,
}

impl RunPage {
    /// The whole HTML file.
    pub fn html(&self) -> String {
        let metrics = self.metrics.iter().map(|(metric, value)| (metric, number(*value)));
        let sections = html! {
            (section("Final metrics", definitions("tiles", metrics)))
            (section("Against a trivial model", baselines::view(&self.baselines)))
            (section("Training", curves::charts(&self.lines)))
            (section("Pictures", grid(self.pictures.iter().map(picture))))
            (section("Column importance", importances::bars(&self.importances)))
            @for scores in &self.scores { (predictions(scores)) }
            @if !self.recipe.is_empty() { (section("Recipe", html! { pre.card { (self.recipe) } })) }
        };
        document(&self.title, &self.facts, &self.notes, sections)
    }
}

fn picture((caption, png): &(String, Vec<u8>)) -> Markup {
    card(name(caption), html! { img.logged alt=(caption) src=(data_url(png)); })
}

fn predictions(scores: &Scores) -> Markup {
    match scores {
        Scores::Classes { split, target, classes, counts, mistakes } => {
            let target = html! { @if let Some(target) = target { " for " (name(target)) } };
            let heading = html! { "Predictions" (target) " on the " (name(split)) " split" };
            let cards = [classes::confusion(classes, counts), classes::per_class(classes, counts)];
            html! {
                (section(heading, grid(cards)))
                (section(html! { "Worst mistakes" (target) }, mistakes::view(classes, mistakes)))
            }
        }
        Scores::Values { split, target, pairs, worst } => {
            let heading =
                html! { "Predictions for " (name(target)) " on the " (name(split)) " split" };
            html! {
                (section(heading, grid([values::predicted_against_true(target, pairs)])))
                (section(html! { "Worst rows for " (name(target)) }, values::worst_rows(worst)))
            }
        }
    }
}
