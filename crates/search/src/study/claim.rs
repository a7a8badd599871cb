//! Hands out trials, so that all workers together run exactly as many as were asked for.

use crate::record::keys;
use crate::storage::{Change, Changes, Heartbeat, Hold, now};
use crate::{Error, Event, Json, Result, StopReason, Study, Trial, TrialRecord, TrialState};

/// The answer to a worker that wants a trial.
pub(super) enum Claim<T = Trial> {
    Granted(T),
    /// There is nothing to do unless one of the `running` trials goes on, fails or is lost.
    /// With none running, there never will be.
    Refused {
        reason: StopReason,
        running: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Caller {
    /// It waits while the last untried points may belong to running trials.
    Optimize,
    /// It cannot wait, nor be waited for: its caller may hold those trials, or be the one who waits.
    Ask,
}

enum Decision {
    Answer(Claim<usize>),
    Reaped(Event<'static>),
}

impl Study {
    /// Starts a trial, for a caller who runs the loop. End it with [`Study::tell`].
    ///
    /// It fails with [`Error::Exhausted`] once finished trials have tried every point.
    pub fn ask(&self) -> Result<Trial> {
        match self.claim(None, Caller::Ask)? {
            Claim::Granted(trial) => Ok(trial),
            Claim::Refused { .. } => Err(Error::Exhausted),
        }
    }

    pub(super) fn claim(&self, total: Option<usize>, caller: Caller) -> Result<Claim> {
        let (settings, held) = (&self.0.settings, &self.0.held);
        let mut state = self.lock();
        if state.heartbeat.is_none() && settings.storage.is_shared() {
            let (storage, stall) = (settings.storage.clone(), settings.patience.stall.clone());
            state.heartbeat =
                Some(Heartbeat::start(storage, held.clone(), settings.heartbeat, stall)?);
        }
        loop {
            let decision = state.ledger.update(|trials, changes| {
                Ok(match trials.iter().find(|trial| self.is_silent(trial)) {
                    Some(lost) => Decision::Reaped(self.reap(lost, trials.len(), changes)),
                    None => Decision::Answer(self.start_next(trials, total, caller, changes)),
                })
            })?;
            match decision {
                Decision::Reaped(event) => self.announce(&event),
                Decision::Answer(Claim::Granted(number)) => {
                    let row_id = state.ledger.row_id(number);
                    held.lock().insert(number, Hold { row_id, asked: caller == Caller::Ask });
                    return Ok(Claim::Granted(Trial::new(self, state.ledger.known(), number)));
                }
                Decision::Answer(Claim::Refused { reason, running }) => {
                    return Ok(Claim::Refused { reason, running });
                }
            }
        }
    }

    /// A running trial counts towards the total in advance, so the total is never passed.
    fn start_next(
        &self,
        trials: &[TrialRecord],
        total: Option<usize>,
        caller: Caller,
        changes: &mut Changes,
    ) -> Claim<usize> {
        let done = trials.iter().filter(|trial| trial.state.counts()).count();
        let running = trials.iter().filter(|trial| is_watched(trial)).count();
        let asked = self.0.held.lock().values().filter(|hold| hold.asked).count();
        let refuse = |reason| Claim::Refused { reason, running: running.saturating_sub(asked) };
        match total {
            Some(total) if done >= total => {
                return Claim::Refused { reason: StopReason::MaxTrials, running: 0 };
            }
            Some(total) if done + running >= total => return refuse(StopReason::MaxTrials),
            _ => {}
        }

        let waiting = trials.iter().position(|trial| trial.state == TrialState::Waiting);
        if waiting.is_none() {
            let any_left = self.0.untried.is_none_or(|untried| untried.any_left(trials));
            if !any_left && (running == 0 || caller == Caller::Optimize) {
                return refuse(StopReason::Exhausted);
            }
            changes.push((trials.len(), Change::Create));
        }
        let number = waiting.unwrap_or(trials.len());
        changes.push((number, Change::Start(now())));
        Claim::Granted(number)
    }

    fn is_silent(&self, trial: &TrialRecord) -> bool {
        let silence = || trial.heartbeat?.elapsed().ok();
        let is_ours = || self.0.held.lock().contains_key(&trial.number);
        let grace = self.0.settings.grace;
        // While the database was out of reach, no worker could send a heartbeat.
        let could_speak = || !self.0.settings.patience.stall.is_within(grace);
        is_watched(trial) && silence() > Some(grace) && !is_ours() && could_speak()
    }

    /// Marks a trial as lost and, in the same transaction, enqueues its copy as trial `next`.
    fn reap(&self, lost: &TrialRecord, next: usize, changes: &mut Changes) -> Event<'static> {
        let reason = format!("its worker was silent for over {:?}", self.0.settings.grace);
        let ending = [
            Change::system_attr(keys::LOST, true),
            Change::system_attr(keys::REASON, reason),
            Change::Finish { state: TrialState::Lost, value: None, at: now() },
        ];
        changes.extend(ending.map(|change| (lost.number, change)));

        let history = lost.system_attrs.get(keys::RETRY_HISTORY).and_then(Json::as_array);
        let mut history = history.cloned().unwrap_or_default();
        history.push(lost.number.into());
        let retry = (history.len() <= self.0.settings.max_retries).then_some(next);
        if retry.is_some() {
            changes.extend(copy_of(lost, history).map(|change| (next, change)));
        }
        Event::Lost { trial: lost.number, retry }
    }
}

/// A running trial without a heartbeat is Optuna's. Only Optuna can tell that it is dead, so we do
/// not wait for it.
fn is_watched(trial: &TrialRecord) -> bool {
    trial.state == TrialState::Running && trial.heartbeat.is_some()
}

fn copy_of(lost: &TrialRecord, history: Vec<Json>) -> impl Iterator<Item = Change> {
    let fixed = lost.fixed_params().cloned();
    let lineage = [
        Change::Create,
        Change::system_attr(keys::ORIGIN, lost.origin()),
        Change::system_attr(keys::RETRY_HISTORY, history),
        // The parameters below are no sign that the worker who takes it is ours.
        Change::system_attr(keys::STARTED, Json::Null),
    ];
    (lineage.into_iter())
        .chain(fixed.map(|fixed| Change::system_attr(keys::FIXED_PARAMS, fixed)))
        .chain(lost.params.iter().cloned().map(Change::Param))
        .chain(lost.reports.iter().map(|(&step, &value)| Change::Report { step, value }))
        .chain(lost.attrs.clone().into_iter().map(|(key, value)| Change::Attr(key, value)))
}
