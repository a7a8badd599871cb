//! How much each parameter of a search matters, and which of its values did well.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{Setting, StudyPage, TrialRow};
use crate::chart::{BLUE, Chart, Mark, ORANGE, Scale, Series};
use crate::format::percent;
use crate::html::{card, grid, name};

pub(super) fn charts(study: &StudyPage, best: &TrialRow) -> Markup {
    let slices = study.parameters().into_iter().map(|key| slice_plot(study, key, best));
    grid(importances(&study.importances).into_iter().chain(slices))
}

fn importances(shares: &[(String, f64)]) -> Option<Markup> {
    let mut shares = Vec::from_iter(shares.iter().filter(|(_, share)| share.is_finite()));
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let bars = html! {
        @for (parameter, share) in &shares {
            (name(parameter))
            i style={ "width:" (percent(share.clamp(0.0, 1.0))) } {}
            span { (percent(*share)) }
        }
    };
    (!shares.is_empty()).then(|| card("Importance", html! { div.bars { (bars) } }))
}

/// The objective's value against one parameter.
fn slice_plot(study: &StudyPage, parameter: &str, best: &TrialRow) -> Markup {
    let settings = || study.trials_in("complete").filter_map(|trial| trial.settings.get(parameter));
    let choices = BTreeSet::from_iter(settings().filter_map(|setting| match setting {
        Setting::Choice(choice) => Some(choice.clone()),
        Setting::Number { .. } => None,
    }));
    let mut choices = Vec::from_iter(choices);
    // Choices are often numbers, such as widths, and 128 should follow 64.
    let as_number = |choice: &str| choice.parse().unwrap_or(f64::INFINITY);
    choices.sort_by(|a, b| f64::total_cmp(&as_number(a), &as_number(b)));

    // Choices go up the side, where their names have room.
    let point = |trial: &TrialRow| match trial.settings.get(parameter)? {
        Setting::Number { value, .. } => choices.is_empty().then_some((*value, trial.value?)),
        Setting::Choice(choice) => {
            Some((trial.value?, choices.iter().position(|each| each == choice)? as f64))
        }
    };
    let series = vec![
        Series::new("complete", Mark::Dots, BLUE, study.trials_in("complete").filter_map(point)),
        Series::new("best", Mark::Highlight, ORANGE, point(best)),
    ];
    let watched = (study.watched.as_str(), Scale::Auto);
    let (x, y) = if choices.is_empty() {
        ((parameter, scale_of_numbers(settings())), watched)
    } else {
        (watched, ("", Scale::Choices(choices)))
    };
    Chart { title: parameter, x, y, series }.html()
}

fn scale_of_numbers<'a>(settings: impl Iterator<Item = &'a Setting>) -> Scale {
    let mut scale = Scale::Integer;
    for setting in settings {
        match setting {
            Setting::Number { is_log: true, .. } => return Scale::Log,
            Setting::Number { value, .. } if value.fract() != 0.0 => scale = Scale::Linear,
            _ => {}
        }
    }
    scale
}
