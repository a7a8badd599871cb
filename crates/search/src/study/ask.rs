//! Hands out trials, so that all workers together run exactly as many as were asked for.

use std::ops::ControlFlow::{Break, Continue};

use super::builder::Settings;
use crate::record::keys;
use crate::storage::{ActiveTrial, Change, Changes, Heartbeat, now};
use crate::{Error, Event, Json, Result, StopReason, Study, Trial, TrialRecord, TrialState};

/// Why no trial can start, unless one of the `running` trials goes on, fails or is lost.
/// With none running, none ever can.
pub(super) struct NoTrial {
    pub reason: StopReason,
    pub running: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Caller {
    /// It waits while the last untried points may belong to running trials.
    Optimize,
    /// It cannot wait, nor be waited for: its caller may hold those trials, or be the one who waits.
    Ask,
}

impl Study {
    /// Starts a trial, for a caller who runs the loop. End it with [`Study::tell`].
    ///
    /// It fails with [`Error::Exhausted`] once finished trials have tried every point.
    pub fn ask(&self) -> Result<Trial> {
        self.try_start(None, Caller::Ask)?.map_err(|_| Error::Exhausted)
    }

    pub(super) fn try_start(
        &self,
        total: Option<usize>,
        caller: Caller,
    ) -> Result<Result<Trial, NoTrial>> {
        let (Settings { storage, retry, heartbeat, .. }, active) =
            (&self.0.settings, &self.0.active);
        let mut state = self.lock();
        if state.heartbeat.is_none() && storage.is_shared() {
            state.heartbeat = Some(Heartbeat::start(storage, retry, active.clone(), *heartbeat)?);
        }
        loop {
            // Each stale trial is failed in a transaction of its own, before any trial starts.
            let step = state.cache.update(|trials, changes| {
                Ok(match trials.iter().find(|trial| self.is_stale(trial)) {
                    Some(stale) => Continue(self.fail_stale(stale, trials.len(), changes)),
                    None => Break(self.start_next(trials, total, caller, changes)),
                })
            })?;
            match step {
                Continue(event) => self.emit(&event),
                Break(Err(no_trial)) => return Ok(Err(no_trial)),
                Break(Ok(number)) => {
                    let (row_id, asked) = (state.cache.row_id(number), caller == Caller::Ask);
                    active.lock().insert(number, ActiveTrial { row_id, asked });
                    return Ok(Ok(Trial::new(self, state.cache.cached(), number)));
                }
            }
        }
    }

    /// A running trial counts towards the total in advance, so the total is never exceeded.
    fn start_next(
        &self,
        trials: &[TrialRecord],
        total: Option<usize>,
        caller: Caller,
        changes: &mut Changes,
    ) -> Result<usize, NoTrial> {
        let done = trials.iter().filter(|trial| trial.state.counts()).count();
        let running = trials.iter().filter(|trial| has_heartbeat(trial)).count();
        let asked = self.0.active.lock().values().filter(|trial| trial.asked).count();
        let no_trial = |reason| Err(NoTrial { reason, running: running.saturating_sub(asked) });
        if total.is_some_and(|total| done >= total) {
            return Err(NoTrial { reason: StopReason::MaxTrials, running: 0 });
        } else if total.is_some_and(|total| done + running >= total) {
            return no_trial(StopReason::MaxTrials);
        }

        let waiting = trials.iter().position(|trial| trial.state == TrialState::Waiting);
        if waiting.is_none() {
            let any_left = self.0.duplicates.is_none_or(|filter| filter.any_left(trials));
            if !any_left && (running == 0 || caller == Caller::Optimize) {
                return no_trial(StopReason::Exhausted);
            }
            changes.push((trials.len(), Change::Create));
        }
        let number = waiting.unwrap_or(trials.len());
        changes.push((number, Change::Start(now())));
        Ok(number)
    }

    fn is_stale(&self, trial: &TrialRecord) -> bool {
        let (settings, grace) = (&self.0.settings, self.0.settings.grace);
        has_heartbeat(trial)
            && trial.heartbeat_age() > Some(grace)
            && !self.0.active.lock().contains_key(&trial.number)
            // While the database was unreachable, no worker could send a heartbeat.
            && !settings.retry.had_outage_within(grace)
    }

    /// Marks a trial as lost and, in the same transaction, enqueues its copy as trial `next`.
    fn fail_stale(&self, lost: &TrialRecord, next: usize, changes: &mut Changes) -> Event<'static> {
        let reason = format!("its worker sent no heartbeat for over {:?}", self.0.settings.grace);
        let ending = [
            Change::system_attr(keys::LOST, true),
            Change::system_attr(keys::REASON, reason),
            Change::Finish { state: TrialState::Lost, values: Vec::new(), at: now() },
        ];
        changes.extend(ending.map(|change| (lost.number, change)));

        let history = lost.system_attrs.get(keys::RETRY_HISTORY).and_then(Json::as_array);
        let mut history = history.cloned().unwrap_or_default();
        history.push(lost.number.into());
        let retry = (history.len() <= self.0.settings.max_retries).then_some(next);
        if retry.is_some() {
            changes.extend(retry_of(lost, history).map(|change| (next, change)));
        }
        Event::Lost { trial: lost.number, retry }
    }
}

/// Whether it is running, with a heartbeat of ours. Otherwise it is Optuna's: only Optuna can tell
/// that it is dead, so we do not wait for it.
fn has_heartbeat(trial: &TrialRecord) -> bool {
    trial.state == TrialState::Running && trial.heartbeat.is_some()
}

fn retry_of(lost: &TrialRecord, history: Vec<Json>) -> impl Iterator<Item = Change> {
    let fixed = lost.fixed_params().cloned();
    let header = [
        Change::Create,
        Change::system_attr(keys::ORIGIN, lost.origin()),
        Change::system_attr(keys::RETRY_HISTORY, history),
        // The parameters below are no sign that the worker who takes it is ours.
        Change::system_attr(keys::STARTED, Json::Null),
    ];
    (header.into_iter())
        .chain(fixed.map(|fixed| Change::system_attr(keys::FIXED_PARAMS, fixed)))
        .chain(lost.params.iter().cloned().map(Change::Param))
        .chain(lost.reports.iter().map(|(&step, &value)| Change::Report { step, value }))
        .chain(lost.attrs.clone().into_iter().map(|(key, value)| Change::Attr(key, value)))
}
