//! The page of a training run.

mod classes;
mod curves;
mod mistakes;

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::chart::{BLUE, Chart, GREY, Mark, Scale, Series};
use crate::format::number;
use crate::html::{definitions, document, grid, name, section};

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
    /// The saved model's predictions.
    pub scores: Option<Scores>,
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

/// What a model predicts on one split.
#[derive(Clone, Debug)]
pub enum Scores {
    /// The predictions of a classifier.
    Classes {
        /// The split's name.
        split: String,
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
}

impl RunPage {
    /// The whole HTML file.
    pub fn html(&self) -> String {
        let metrics = self.metrics.iter().map(|(metric, value)| (metric, number(*value)));
        let sections = html! {
            (section("Final metrics", definitions("tiles", metrics)))
            (section("Training", curves::charts(&self.lines)))
            @if let Some(scores) = &self.scores { (predictions(scores)) }
            @if !self.recipe.is_empty() { (section("Recipe", html! { pre.card { (self.recipe) } })) }
        };
        document(&self.title, &self.facts, &self.notes, sections)
    }
}

fn predictions(scores: &Scores) -> Markup {
    let heading = |split| html! { "Predictions on the " (name(split)) " split" };
    match scores {
        Scores::Classes { split, classes, counts, mistakes } => {
            let cards = [classes::confusion(classes, counts), classes::per_class(classes, counts)];
            html! {
                (section(heading(split), grid(cards)))
                (section("Worst mistakes", mistakes::view(classes, mistakes)))
            }
        }
        Scores::Values { split, target, pairs } => {
            section(heading(split), grid([predicted_against_true(target, pairs)]))
        }
    }
}

fn predicted_against_true(target: &str, pairs: &[[f64; 2]]) -> Markup {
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
