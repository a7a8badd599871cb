//! The order of trials, and their table.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::figures::{MISSING, count, number};
use super::html::{name, remark, table};
use super::{Setting, StudyPage, TrialRow};

const MOST_ROWS: usize = 500;

impl StudyPage {
    /// The better value is the lesser.
    pub(crate) fn compare(&self, a: f64, b: f64) -> Ordering {
        if self.maximize { b.total_cmp(&a) } else { a.total_cmp(&b) }
    }

    pub(crate) fn trials_in(&self, state: &str) -> impl Iterator<Item = &TrialRow> {
        self.trials.iter().filter(move |trial| trial.state == state)
    }

    pub(crate) fn parameters(&self) -> BTreeSet<&str> {
        self.trials.iter().flat_map(|trial| trial.settings.keys()).map(String::as_str).collect()
    }
}

impl TrialRow {
    /// The value that competes for best. A pruned trial's does not, as it was cut short.
    pub(crate) fn result(&self) -> Option<f64> {
        self.value.filter(|value| self.state == "complete" && !value.is_nan())
    }
}

impl Setting {
    pub(crate) fn html(&self) -> String {
        match self {
            Self::Number { value, .. } => number(*value),
            Self::Choice(choice) => name(choice),
        }
    }
}

/// The trials with a result from best to worst, then the others by number.
pub(crate) fn ranking(study: &StudyPage) -> Vec<&TrialRow> {
    let mut trials = Vec::from_iter(&study.trials);
    trials.sort_by(|a, b| {
        let by_result = match (a.result(), b.result()) {
            (Some(a), Some(b)) => study.compare(a, b),
            (a, b) => a.is_none().cmp(&b.is_none()),
        };
        by_result.then(a.number.cmp(&b.number))
    });
    trials
}

pub(crate) fn html(study: &StudyPage, ranking: &[&TrialRow]) -> String {
    let parameters = study.parameters();
    let mut headings = vec!["trial".into(), "state".into(), name(&study.watched)];
    headings.extend(parameters.iter().map(|parameter| name(parameter)));
    let rows = ranking.iter().take(MOST_ROWS).map(|trial| {
        let settings = parameters.iter().map(|key| trial.settings.get(*key).map(Setting::html));
        let figures = [trial.value.map(number)].into_iter().chain(settings);
        let mut row = vec![trial.number.to_string(), name(&trial.state)];
        row.extend(figures.map(|figure| figure.unwrap_or_else(|| MISSING.into())));
        row
    });
    let order = if ranking.len() > MOST_ROWS {
        format!("The best {MOST_ROWS} of {} trials.", count(ranking.len()))
    } else {
        "Complete trials come first, from best to worst.".into()
    };
    format!("<div class=\"card\">{}{}</div>\n", table(&headings, 2, rows), remark(&order))
}
