//! The sections of a search's page.

use super::axis::Scale;
use super::chart::Chart;
use super::figures::{count, number};
use super::html::{definitions, grid, name, remark, section};
use super::series::{BLUE, GREY, Mark, ORANGE, Series, sample};
use super::{StudyPage, TrialRow, parameters, trials};

/// Of complete trials, and again of pruned ones; more would be a blur.
const MOST_CURVES: usize = 60;

pub(crate) fn sections(study: &StudyPage) -> String {
    if study.trials.is_empty() {
        return section("Trials", &remark("The study has no trials."));
    }
    let ranking = trials::ranking(study);
    let best = ranking.first().copied().filter(|trial| trial.result().is_some());
    [
        section("Best trial", &best_trial(study, best)),
        section("Progress", &grid(&(history(study) + &learning_curves(study, best)))),
        section("Parameters", &grid(&parameters::html(study, best))),
        section("Trials", &trials::html(study, &ranking)),
    ]
    .concat()
}

fn best_trial(study: &StudyPage, best: Option<&TrialRow>) -> String {
    let Some((best, value)) = best.and_then(|best| Some((best, best.result()?))) else {
        return remark("No trial has completed with a value.");
    };
    let outcome =
        [(name(&study.watched), number(value)), ("trial".into(), best.number.to_string())];
    let settings = best.settings.iter().map(|(key, setting)| (name(key), setting.html()));
    definitions("tiles", outcome.into_iter().chain(settings))
}

fn history(study: &StudyPage) -> String {
    let values = |state| {
        study.trials_in(state).filter_map(|trial| Some((trial.number as f64, trial.value?)))
    };
    let series = vec![
        Series::new("pruned", Mark::Dots, GREY, values("pruned")),
        Series::new("complete", Mark::Dots, BLUE, values("complete")),
        Series::new("best so far", Mark::Line, ORANGE, best_so_far(study)),
    ];
    let y = (study.watched.as_str(), Scale::Fitting);
    Chart { title: "History", x: ("trial", Scale::Whole), y, series }.html()
}

/// The corners of a staircase that steps at each new record, and runs on to the last trial.
pub(crate) fn best_so_far(study: &StudyPage) -> Vec<(f64, f64)> {
    let mut trials = Vec::from_iter(&study.trials);
    trials.sort_by_key(|trial| trial.number);
    let mut corners = Vec::new();
    let mut record = None;
    for trial in &trials {
        let Some(value) = trial.result().filter(|value| value.is_finite()) else { continue };
        if record.is_none_or(|record| study.compare(value, record).is_lt()) {
            corners.extend(record.map(|old| (trial.number as f64, old)));
            corners.push((trial.number as f64, value));
            record = Some(value);
        }
    }
    corners.extend(trials.last().map(|last| last.number as f64).zip(record));
    corners
}

fn learning_curves(study: &StudyPage, best: Option<&TrialRow>) -> String {
    let curve = |label, mark, colour, trial: &TrialRow| {
        Series::new(label, mark, colour, trial.curve.iter().map(|&(step, y)| (step as f64, y)))
    };
    let mut series = Vec::new();
    let mut available = 0;
    for (state, colour) in [("pruned", GREY), ("complete", BLUE)] {
        let trials = Vec::from_iter(study.trials_in(state).filter(|trial| !trial.curve.is_empty()));
        available += trials.len();
        let shown = sample(&trials, MOST_CURVES);
        series.extend(shown.map(|trial| curve(state, Mark::Hairline, colour, trial)));
    }
    let title = match series.len() {
        0 => return String::new(),
        shown if shown < available => format!("Learning curves, {shown} of {}", count(available)),
        _ => "Learning curves".into(),
    };
    series.extend(best.map(|best| curve("best", Mark::Curve, ORANGE, best)));
    let y = (study.watched.as_str(), Scale::Fitting);
    Chart { title: &title, x: ("step", Scale::Whole), y, series }.html()
}
