//! The report of a search.

use std::path::Path;

use gradkiln_backend::internal::write_atomically;
use gradkiln_report::{Setting, StudyPage, TrialRow};
use gradkiln_search::{
    Direction, Distribution, Param, Study, TrialRecord, TrialState, importances,
};

use crate::Result;
use crate::files::{REPORT, folder_name};

pub(crate) fn write_study_report(folder: &Path, study: &Study, watched: &str) -> Result<()> {
    let trials = study.trials()?;
    let failures = trials
        .iter()
        .filter(|trial| trial.state != TrialState::Rejected)
        .filter_map(|trial| Some(format!("Trial {}: {}", trial.number, trial.reason()?)));
    let page = StudyPage {
        title: folder_name(folder),
        facts: vec![
            ("study".into(), study.name().into()),
            ("trials".into(), trials.len().to_string()),
        ],
        watched: watched.into(),
        maximize: study.direction() == Direction::Maximize,
        further: study.objective_names().iter().skip(1).cloned().collect(),
        front: study.best_trials()?.iter().map(|trial| trial.number as u64).collect(),
        trials: trials.iter().map(row).collect(),
        importances: importances(&trials),
        notes: failures.take(20).collect(),
    };
    Ok(write_atomically(&folder.join(REPORT), page.html().as_bytes())?)
}

fn row(trial: &TrialRecord) -> TrialRow {
    TrialRow {
        number: trial.number as u64,
        state: match trial.state {
            TrialState::Complete if !trial.is_feasible() => "infeasible".into(),
            state => format!("{state:?}").to_lowercase(),
        },
        further: trial.values.iter().skip(1).copied().collect(),
        value: trial.value,
        settings: trial.params.iter().map(|param| (param.name().into(), setting(param))).collect(),
        curve: trial.reports.iter().map(|(&step, &value)| (step, value)).collect(),
    }
}

fn setting(param: &Param) -> Setting {
    match (param.distribution(), param.value().as_f64()) {
        (Distribution::Int(range), Some(value)) => Setting::Number { value, is_log: range.log },
        (Distribution::Float(range), Some(value)) => Setting::Number { value, is_log: range.log },
        _ => Setting::Choice(param.value().to_string()),
    }
}
