mod suggest;

use std::time::SystemTime;

use crate::error::require;
use crate::pruners::Progress;
use crate::record::keys;
use crate::samplers::Proposal;
use crate::storage::Change;
use crate::{Error, Json, Result, Study, TrialRecord, TrialState};

/// One run of the objective: it hands out parameters, and takes in progress.
///
/// Pass its errors on with `?`, in any error type. The trial remembers what it raised, so the
/// study can tell a pruned trial from a failed one. A trial that is dropped unfinished is given back.
#[derive(derive_more::Debug)]
#[debug("Trial {{ number: {number}, .. }}")]
pub struct Trial {
    pub(super) study: Study,
    number: usize,
    /// A trial that is given back runs again under its number, so this tells whose it is.
    started: Option<SystemTime>,
    origin: usize,
    /// Its index among the trials that are not retries. It keys the random numbers, so a lost
    /// trial does not shift those of the trials after it.
    index: usize,
    /// What the sampler has picked ahead, for parameters that go together.
    plan: Vec<Proposal>,
    /// The error that the objective is expected to return.
    pub(super) raised: Option<Error>,
    is_running: bool,
}

impl Trial {
    pub(super) fn new(study: &Study, trials: &[TrialRecord], number: usize) -> Self {
        let origin = trials[number].origin();
        Self {
            study: study.clone(),
            number,
            started: trials[number].started,
            origin,
            index: trials.iter().take(origin).filter(|t| t.origin() == t.number).count(),
            plan: Vec::new(),
            raised: None,
            is_running: true,
        }
    }

    /// Its number in the study, from 0.
    pub fn number(&self) -> usize {
        self.number
    }

    /// For a retry, the number of its first attempt, and otherwise its own. Name checkpoints by it.
    pub fn origin(&self) -> usize {
        self.origin
    }

    /// The trial so far. A retry starts with the lost trial's parameters, reports and attributes.
    pub fn record(&self) -> TrialRecord {
        self.study.lock().cache.cached()[self.number].clone()
    }

    /// Stores an intermediate value, which replaces any at that step, and asks the pruner about it.
    ///
    /// Fails with [`Error::Pruned`] if the trial should end. Steps count work done, such as epochs.
    pub fn report(&mut self, step: u64, value: f64) -> Result<()> {
        require(i32::try_from(step).is_ok(), "step", step, "below 2^31")?;
        self.change(|| Change::Report { step, value })?;
        let state = self.study.lock();
        let (trials, direction) = (state.cache.cached(), self.study.direction());
        let progress = Progress { trials, trial: &trials[self.number], step, value, direction };
        let should_prune =
            self.study.directions().len() == 1 && self.study.0.pruner.should_prune(&progress);
        drop(state);
        self.raised.take_if(|earlier| matches!(earlier, Error::Pruned { .. }));
        if should_prune { Err(self.prune()) } else { Ok(()) }
    }

    /// Sets or replaces an attribute, which Optuna calls a user attribute.
    pub fn set_attr(&mut self, key: &str, value: impl Into<Json>) -> Result<()> {
        crate::error::check_name("key", key)?;
        let value = value.into();
        self.change(|| Change::Attr(key.into(), value.clone()))
    }

    /// States by how much the trial breaks a constraint, which holds up to 0, as Optuna's method does.
    /// A trial that breaks one is never the best, and the samplers steer away from it.
    pub fn set_constraint(&mut self, name: &str, excess: f64) -> Result<()> {
        let key = format!("{}{name}", keys::CONSTRAINT);
        crate::error::check_name("name", &key)?;
        require(!excess.is_nan(), name, excess, "a number")?;
        self.change(|| Change::system_attr(&key, excess.clamp(f64::MIN, f64::MAX)))
    }

    /// As [`set_constraint`](Self::set_constraint), for one that is known before the work.
    /// If it is broken this fails with [`Error::Rejected`], and the trial does not count towards the total.
    pub fn require(&mut self, name: &str, excess: f64) -> Result<()> {
        self.set_constraint(name, excess)?;
        let rejection = Error::Rejected { trial: self.number, constraint: name.into() };
        if excess > 0.0 { Err(self.raised.insert(rejection).clone()) } else { Ok(()) }
    }

    /// The error that ends this trial as pruned, whatever the pruner thinks.
    #[must_use = "the objective has to return it"]
    pub fn prune(&mut self) -> Error {
        self.raised.insert(Error::Pruned { trial: self.number }).clone()
    }

    /// The error that puts this trial back in the queue, with its number, parameters and reports,
    /// and stops [`Study::optimize`]. It is neither a failure nor a retry.
    #[must_use = "the objective has to return it"]
    pub fn give_back(&mut self) -> Error {
        self.raised.insert(Error::GivenBack { trial: self.number }).clone()
    }

    fn own_record<'a>(&self, trials: &'a [TrialRecord]) -> Result<&'a TrialRecord> {
        let record = &trials[self.number];
        let is_ours = record.state == TrialState::Running && record.started == self.started;
        if is_ours { Ok(record) } else { Err(Error::Lost { trial: self.number }) }
    }

    fn change(&mut self, change: impl Fn() -> Change) -> Result<()> {
        let result = self.study.lock().cache.update(|trials, changes| {
            changes.push((self.own_record(trials)?.number, change()));
            Ok(())
        });
        self.remember_error(result)
    }

    /// Remembers an error of the storage, which is not the objective's.
    fn remember_error<T>(&mut self, result: Result<T>) -> Result<T> {
        if let Err(error @ Error::Storage { .. }) = &result {
            self.raised = Some(error.clone());
        }
        result
    }

    /// Makes the changes that lead to `state`, if the trial is still ours. Returns how it ended.
    pub(super) fn end(
        &mut self,
        state: TrialState,
        ending: impl Fn(&TrialRecord) -> Vec<Change>,
    ) -> Result<TrialState> {
        let mut was_sent = false;
        let study = self.study.clone();
        let mut guard = study.lock();
        let result = guard.cache.update(|trials, changes| {
            let Ok(record) = self.own_record(trials) else {
                // A commit can succeed though its answer never arrives.
                let is_done = was_sent && trials[self.number].state == state;
                return Ok(if is_done { state } else { TrialState::Lost });
            };
            changes.extend(ending(record).into_iter().map(|change| (self.number, change)));
            was_sent = true;
            Ok(state)
        });
        // Still under the lock, or another thread could take the trial and lose its heartbeat here.
        self.release();
        result
    }

    /// Stops the heartbeat. If the trial is still running, it will be marked as lost.
    pub(super) fn release(&mut self) {
        self.is_running = false;
        self.study.0.active.lock().remove(&self.number);
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if self.is_running {
            // Should this fail, the trial is marked as lost, and is retried that way.
            _ = self.end(TrialState::Waiting, |_| vec![Change::Requeue]);
        }
    }
}
