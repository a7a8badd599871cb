//! How much each parameter of a search matters, and which of its values did well.

use std::collections::BTreeSet;

use super::axis::Scale;
use super::chart::Chart;
use super::figures::percent;
use super::html::{card, name};
use super::series::{BLUE, Mark, ORANGE, Series};
use super::{Setting, StudyPage, TrialRow};

pub(crate) fn html(study: &StudyPage, best: Option<&TrialRow>) -> String {
    let Some(best) = best else { return String::new() };
    let charts = study.parameters().into_iter().map(|key| against_value(study, key, best));
    importances(&study.importances) + &charts.collect::<String>()
}

fn importances(shares: &[(String, f64)]) -> String {
    let mut shares = Vec::from_iter(shares.iter().filter(|(_, share)| share.is_finite()));
    if shares.is_empty() {
        return String::new();
    }
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let bars = shares.iter().map(|(parameter, share)| {
        let (parameter, width) = (name(parameter), percent(share.clamp(0.0, 1.0)));
        format!("{parameter}<i style=\"width:{width}\"></i><span>{}</span>\n", percent(*share))
    });
    card("Importance", &format!("<div class=\"bars\">{}</div>\n", bars.collect::<String>()))
}

fn against_value(study: &StudyPage, parameter: &str, best: &TrialRow) -> String {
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
        Setting::Number { value, .. } => {
            Some(*value).filter(|_| choices.is_empty()).zip(trial.value)
        }
        Setting::Choice(choice) => {
            trial.value.zip(choices.iter().position(|each| each == choice).map(|row| row as f64))
        }
    };
    let series = vec![
        Series::new("complete", Mark::Dots, BLUE, study.trials_in("complete").filter_map(point)),
        Series::new("best", Mark::Highlight, ORANGE, point(best)),
    ];
    let watched = (study.watched.as_str(), Scale::Fitting);
    let (x, y) = if choices.is_empty() {
        ((parameter, scale_of_numbers(settings())), watched)
    } else {
        (watched, ("", Scale::Choices(choices)))
    };
    Chart { title: parameter, x, y, series }.html()
}

fn scale_of_numbers<'a>(settings: impl Iterator<Item = &'a Setting>) -> Scale {
    let mut scale = Scale::Whole;
    for setting in settings {
        match setting {
            Setting::Number { is_log: true, .. } => return Scale::Log,
            Setting::Number { value, .. } if value.fract() != 0.0 => scale = Scale::Linear,
            _ => {}
        }
    }
    scale
}
