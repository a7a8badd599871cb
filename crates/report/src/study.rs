//! The page of a hyperparameter search.

mod front;
mod parameters;
mod progress;

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, Render, html};

use crate::format::{MISSING, count, number};
use crate::html::{definitions, document, grid, name, remark, section, table};

const MAX_ROWS: usize = 500;

/// The report on one search.
#[derive(Clone, Debug, Default)]
pub struct StudyPage {
    /// The page's heading.
    pub title: String,
    /// Labels and values to show under the heading, such as the study's name.
    pub facts: Vec<(String, String)>,
    /// The name of the metric that the search optimizes.
    pub watched: String,
    /// Whether higher values are better.
    pub maximize: bool,
    /// The names of any further objectives.
    pub further: Vec<String>,
    /// With those, the numbers of the trials on the Pareto front.
    pub front: Vec<u64>,
    /// Every trial, in any state.
    pub trials: Vec<TrialRow>,
    /// Each parameter's importance, as a fraction.
    pub importances: Vec<(String, f64)>,
    /// Warnings, which are shown at the top.
    pub notes: Vec<String>,
}

/// One trial of a search.
#[derive(Clone, Debug)]
pub struct TrialRow {
    /// Its number in the study.
    pub number: u64,
    /// Trials that are `complete` or `pruned` are plotted, and any others only listed.
    pub state: String,
    /// The objective's value.
    pub value: Option<f64>,
    /// Those of the further objectives.
    pub further: Vec<f64>,
    /// Its parameters, by name.
    pub settings: BTreeMap<String, Setting>,
    /// Its intermediate values, with their steps.
    pub curve: Vec<(u64, f64)>,
}

/// The value of one parameter in one trial.
#[derive(Clone, Debug)]
pub enum Setting {
    /// A value from a range.
    Number {
        /// The value.
        value: f64,
        /// Whether the range is searched on a logarithmic scale.
        is_log: bool,
    },
    /// A categorical value.
    Choice(String),
}

impl StudyPage {
    /// The whole HTML file.
    pub fn html(&self) -> String {
        let ranking = self.ranking();
        let best = ranking.first().copied().filter(|trial| trial.result().is_some());
        let sections = html! {
            @if self.trials.is_empty() {
                (section("Trials", remark("The study has no trials.")))
            } @else {
                (section("Best trial", self.best_trial(best)))
                (section("Pareto front", front::view(self)))
                (section("Progress", grid([progress::history(self), progress::learning_curves(self, best)])))
                @if let Some(best) = best { (section("Parameters", parameters::charts(self, best))) }
                (section("Trials", self.trial_table(&ranking)))
            }
        };
        document(&self.title, &self.facts, &self.notes, sections)
    }

    fn best_trial(&self, best: Option<&TrialRow>) -> Markup {
        let Some(best @ &TrialRow { value: Some(value), .. }) = best else {
            return remark("No trial has completed with a value.");
        };
        let outcome = [(&*self.watched, number(value).render()), ("trial", best.number.render())];
        let settings = best.settings.iter().map(|(key, setting)| (key.as_str(), setting.html()));
        definitions("tiles", outcome.into_iter().chain(settings))
    }

    /// The trials with a result from best to worst, then the others by number.
    fn ranking(&self) -> Vec<&TrialRow> {
        let mut trials = Vec::from_iter(&self.trials);
        trials.sort_by(|a, b| {
            let by_result = match (a.result(), b.result()) {
                (Some(a), Some(b)) => self.compare(a, b),
                (a, b) => a.is_none().cmp(&b.is_none()),
            };
            by_result.then(a.number.cmp(&b.number))
        });
        trials
    }

    fn trial_table(&self, ranking: &[&TrialRow]) -> Markup {
        let parameters = self.parameters();
        let mut headings = vec!["trial".render(), "state".render(), name(&self.watched)];
        headings.extend(
            self.further.iter().map(String::as_str).chain(parameters.iter().copied()).map(name),
        );
        let rows = ranking.iter().take(MAX_ROWS).map(|trial| {
            let settings = parameters.iter().map(|key| trial.settings.get(*key).map(Setting::html));
            let values = (0..=self.further.len()).map(|objective| trial.objective(objective));
            let cells =
                values.map(|value| value.map(|value| number(value).render())).chain(settings);
            let mut row = vec![trial.number.render(), name(&trial.state)];
            row.extend(cells.map(|cell| cell.unwrap_or_else(|| MISSING.render())));
            row
        });
        let order = if ranking.len() > MAX_ROWS {
            format!("The best {MAX_ROWS} of {} trials.", count(ranking.len()))
        } else {
            "Complete trials come first, from best to worst.".into()
        };
        html! { div.card { (table(&headings, 2, rows)) (remark(order)) } }
    }

    /// The better value comes first.
    fn compare(&self, a: f64, b: f64) -> Ordering {
        if self.maximize { b.total_cmp(&a) } else { a.total_cmp(&b) }
    }

    fn trials_in(&self, state: &str) -> impl Iterator<Item = &TrialRow> {
        self.trials.iter().filter(move |trial| trial.state == state)
    }

    fn parameters(&self) -> BTreeSet<&str> {
        self.trials.iter().flat_map(|trial| trial.settings.keys()).map(String::as_str).collect()
    }
}

impl TrialRow {
    fn objective(&self, index: usize) -> Option<f64> {
        index.checked_sub(1).map_or(self.value, |further| self.further.get(further).copied())
    }

    /// The value that competes for best. A pruned trial's does not, as it was cut short.
    fn result(&self) -> Option<f64> {
        self.value.filter(|value| self.state == "complete" && !value.is_nan())
    }
}

impl Setting {
    fn html(&self) -> Markup {
        match self {
            Self::Number { value, .. } => number(*value).render(),
            Self::Choice(choice) => name(choice),
        }
    }
}
