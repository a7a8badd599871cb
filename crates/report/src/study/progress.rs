//! The optimization history, and the learning curves of the trials.

use maud::{Markup, html};

use super::{StudyPage, TrialRow};
use crate::chart::{BLUE, Chart, GREY, Mark, ORANGE, Scale, Series, subsample};
use crate::format::count;

/// Of complete trials, and again of pruned ones; more would be a blur.
const MAX_CURVES: usize = 60;

pub(super) fn history(study: &StudyPage) -> Markup {
    let values = |state| {
        study.trials_in(state).filter_map(|trial| Some((trial.number as f64, trial.value?)))
    };
    let series = vec![
        Series::new("pruned", Mark::Dots, GREY, values("pruned")),
        Series::new("complete", Mark::Dots, BLUE, values("complete")),
        Series::new("best so far", Mark::Line, ORANGE, best_so_far(study)),
    ];
    let y = (study.watched.as_str(), Scale::Auto);
    Chart { title: "History", x: ("trial", Scale::Integer), y, series }.html()
}

/// The corners of a staircase that steps at each new best value, and runs on to the last trial.
fn best_so_far(study: &StudyPage) -> Vec<(f64, f64)> {
    let mut trials = Vec::from_iter(&study.trials);
    trials.sort_by_key(|trial| trial.number);
    let mut corners = Vec::new();
    let mut best = None;
    for trial in &trials {
        let Some(value) = trial.result().filter(|value| value.is_finite()) else { continue };
        if best.is_none_or(|best| study.compare(value, best).is_lt()) {
            corners.extend(best.map(|old| (trial.number as f64, old)));
            corners.push((trial.number as f64, value));
            best = Some(value);
        }
    }
    corners.extend(trials.last().map(|last| last.number as f64).zip(best));
    corners
}

pub(super) fn learning_curves(study: &StudyPage, best: Option<&TrialRow>) -> Markup {
    let curve = |label, mark, color, trial: &TrialRow| {
        Series::new(label, mark, color, trial.curve.iter().map(|&(step, y)| (step as f64, y)))
    };
    let mut series = Vec::new();
    let mut available = 0;
    for (state, color) in [("pruned", GREY), ("complete", BLUE)] {
        let trials = Vec::from_iter(study.trials_in(state).filter(|trial| !trial.curve.is_empty()));
        available += trials.len();
        let shown = subsample(&trials, MAX_CURVES);
        series.extend(shown.map(|trial| curve(state, Mark::Hairline, color, trial)));
    }
    let title = match series.len() {
        0 => return html! {},
        shown if shown < available => format!("Learning curves, {shown} of {}", count(available)),
        _ => "Learning curves".into(),
    };
    series.extend(best.map(|best| curve("best", Mark::Curve, ORANGE, best)));
    let y = (study.watched.as_str(), Scale::Auto);
    Chart { title: &title, x: ("step", Scale::Integer), y, series }.html()
}
