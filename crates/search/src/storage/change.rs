//! The changes that can happen to a trial.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::{Json, Param, TrialRecord, TrialState};

#[derive(Debug)]
pub(crate) enum Change {
    /// Adds a waiting trial at the end of the study.
    Create,
    Start(SystemTime),
    Requeue,
    Finish {
        state: TrialState,
        values: Vec<f64>,
        at: SystemTime,
    },
    Param(Param),
    Report {
        step: u64,
        value: f64,
    },
    Attr(String, Json),
    SystemAttr(String, Json),
}

/// What one transaction does, in order, by trial number.
pub(crate) type Changes = Vec<(usize, Change)>;

impl Change {
    pub(crate) fn system_attr(key: &str, value: impl Into<Json>) -> Self {
        Self::SystemAttr(key.into(), value.into())
    }

    pub(super) fn apply(self, number: usize, trials: &mut Vec<TrialRecord>) {
        if let Self::Create = self {
            trials.push(TrialRecord::default());
        }
        let trial = &mut trials[number];
        match self {
            Self::Create => trial.number = number,
            Self::Start(at) => {
                (trial.state, trial.started) = (TrialState::Running, Some(at));
                trial.heartbeat = Some(at);
            }
            Self::Requeue => (trial.state, trial.started) = (TrialState::Waiting, None),
            Self::Finish { state, values, at } => {
                (trial.state, trial.finished) = (state, Some(at));
                (trial.value, trial.values) = (values.first().copied(), values);
            }
            Self::Param(param) => trial.params.push(param),
            Self::Report { step, value } => _ = trial.reports.insert(step, value),
            Self::Attr(key, value) => _ = trial.attrs.insert(key, value),
            Self::SystemAttr(key, value) => _ = trial.system_attrs.insert(key, value),
        }
    }
}

/// The time in whole microseconds, so that a database returns it unchanged.
pub(crate) fn now() -> SystemTime {
    let elapsed = UNIX_EPOCH.elapsed().unwrap_or_default();
    UNIX_EPOCH + Duration::from_micros(elapsed.as_micros() as u64)
}
