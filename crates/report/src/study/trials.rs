//! The order of trials, and their table.

use maud::{Markup, Render, html};

use super::{Setting, StudyPage, TrialRow};
use crate::format::{MISSING, count, number};
use crate::html::{name, remark, table};

const MAX_ROWS: usize = 500;

/// The trials with a result from best to worst, then the others by number.
pub(super) fn ranking(study: &StudyPage) -> Vec<&TrialRow> {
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

pub(super) fn view(study: &StudyPage, ranking: &[&TrialRow]) -> Markup {
    let parameters = study.parameters();
    let mut headings = vec!["trial".render(), "state".render(), name(&study.watched)];
    headings.extend(parameters.iter().map(|parameter| name(parameter)));
    let rows = ranking.iter().take(MAX_ROWS).map(|trial| {
        let settings = parameters.iter().map(|key| trial.settings.get(*key).map(Setting::html));
        let cells = [trial.value.map(|value| number(value).render())].into_iter().chain(settings);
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
