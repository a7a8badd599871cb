//! The loop that calls an objective.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use super::ask::{Caller, NoTrial};
use crate::error::require;
use crate::options::options;
use crate::ranking;
use crate::record::TrialRecord;
use crate::{Error, Event, ObjectiveResult, Result, StopReason, Study, Summary, Trial, TrialState};

const MIN_PAUSE: Duration = Duration::from_millis(5);
const MAX_PAUSE: Duration = Duration::from_millis(250);

options! {
    /// When [`Study::optimize`] stops. A number converts to a limit on trials, and a `Duration` to
    /// one on time.
    #[derive(Copy, PartialEq, Eq)]
    pub struct Limits {
        /// Stops when the study has this many complete and pruned trials, from all workers and runs.
        max_trials(usize): Option<usize> = None;
        /// Starts no trial after this long in the call. A trial that has started runs to its end.
        max_time(Duration): Option<Duration> = None;
    }
}

impl From<usize> for Limits {
    fn from(total: usize) -> Self {
        Self::default().max_trials(total)
    }
}

impl From<Duration> for Limits {
    fn from(limit: Duration) -> Self {
        Self::default().max_time(limit)
    }
}

impl Study {
    /// Calls `objective` with one trial after another, on this thread, until a limit is reached.
    ///
    /// A limit on trials is the study's total of complete and pruned ones, so the same call
    /// finishes an interrupted study, and workers that make it together reach the total exactly.
    /// Each waits for the others' last trials, in case one has to be retried.
    ///
    /// A trial whose objective returns an error or NaN, or panics, is failed with that reason, and
    /// the study goes on. Too many in a row give [`Error::Failing`].
    pub fn optimize(
        &self,
        limits: impl Into<Limits>,
        mut objective: impl FnMut(&mut Trial) -> ObjectiveResult,
    ) -> Result<Summary> {
        self.optimize_multi(limits, |trial| Ok([objective(trial)?]))
    }

    /// As [`optimize`](Self::optimize), for an objective with a value for each of the study's
    /// [directions](crate::StudyBuilder::directions). Several threads may each call it.
    pub fn optimize_multi<V: Into<Vec<f64>>>(
        &self,
        limits: impl Into<Limits>,
        objective: impl FnMut(&mut Trial) -> ObjectiveResult<V>,
    ) -> Result<Summary> {
        let run = Optimization::new(self, limits.into());
        run.summarize(run.work(objective)?)
    }

    /// Runs [`Study::optimize`] on several threads at once.
    pub fn optimize_threads(
        &self,
        threads: usize,
        limits: impl Into<Limits>,
        objective: impl Fn(&mut Trial) -> ObjectiveResult + Sync,
    ) -> Result<Summary> {
        require(threads > 0, "threads", threads, "at least 1")?;
        let run = Optimization::new(self, limits.into());
        let reasons: Vec<_> = thread::scope(|scope| {
            let work = || run.work(|trial| Ok([objective(trial)?])).inspect_err(|_| run.halt());
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work);
            let workers = (0..threads).map(spawn).collect::<Result<Vec<_>, _>>();
            let workers = workers.inspect_err(|_| run.halt()).map_err(Error::thread)?;
            let results = workers.into_iter().map(thread::ScopedJoinHandle::join);
            results
                .map(|result| result.unwrap_or_else(|panic| resume_unwind(panic)))
                .collect::<Result<_>>()
        })?;
        let early_stops = [StopReason::Interrupted, StopReason::MaxTime];
        let reason = early_stops.into_iter().find(|reason| reasons.contains(reason));
        run.summarize(reason.unwrap_or(reasons[0]))
    }
}

/// What the threads of one call share.
struct Optimization<'a> {
    study: &'a Study,
    limits: Limits,
    start: Instant,
    halted: AtomicBool,
    failures_in_a_row: AtomicUsize,
}

impl<'a> Optimization<'a> {
    fn new(study: &'a Study, limits: Limits) -> Self {
        let (halted, failures_in_a_row) = Default::default();
        Self { study, limits, start: Instant::now(), halted, failures_in_a_row }
    }

    fn halt(&self) {
        self.halted.store(true, Relaxed);
    }

    fn work<V: Into<Vec<f64>>>(
        &self,
        mut objective: impl FnMut(&mut Trial) -> ObjectiveResult<V>,
    ) -> Result<StopReason> {
        loop {
            let mut trial = match self.next_trial()? {
                Ok(trial) => trial,
                Err(reason) => return Ok(reason),
            };
            let number = trial.number();
            let result = catch_unwind(AssertUnwindSafe(|| objective(&mut trial)));
            let result = result.unwrap_or_else(|panic| {
                trial.raised = None;
                Err(format!("the objective panicked: {}", panic_message(panic.as_ref())).into())
            });
            if result.is_err() && matches!(trial.raised, Some(Error::GivenBack { .. })) {
                self.halt();
            }
            match self.study.tell_multi(trial, result)? {
                TrialState::Failed | TrialState::Rejected => self.count_failure(number)?,
                state if state.counts() => self.failures_in_a_row.store(0, Relaxed),
                _ => {}
            }
        }
    }

    /// Waits until there is a trial to run, or a reason to stop.
    fn next_trial(&self) -> Result<Result<Trial, StopReason>> {
        let mut pause = MIN_PAUSE;
        let mut reported = false;
        loop {
            if self.halted.load(Relaxed) || self.study.0.settings.retry.interrupt.load(Relaxed) {
                return Ok(Err(StopReason::Interrupted));
            }
            if self.limits.max_time.is_some_and(|limit| self.start.elapsed() >= limit) {
                return Ok(Err(StopReason::MaxTime));
            }
            match self.study.try_start(self.limits.max_trials, Caller::Optimize)? {
                Ok(trial) => return Ok(Ok(trial)),
                Err(NoTrial { reason, running: 0 }) => return Ok(Err(reason)),
                Err(NoTrial { running, .. }) if pause == MAX_PAUSE && !reported => {
                    reported = true;
                    self.study.emit(&Event::WaitingForWorkers { running });
                }
                Err(_) => {}
            }
            thread::sleep(pause);
            pause = (pause * 2).min(MAX_PAUSE);
        }
    }

    fn count_failure(&self, trial: usize) -> Result<()> {
        let count = self.failures_in_a_row.fetch_add(1, Relaxed) + 1;
        let state = self.study.lock();
        let trials = state.cache.cached();
        let factor = match trials[trial].state {
            // It has cost next to nothing, and what is feasible may be a small corner.
            TrialState::Rejected => 30,
            _ if trials.iter().any(|trial| trial.state.counts()) => 10,
            _ => 1,
        };
        let limit = self.study.0.settings.max_failures.saturating_mul(factor);
        if count < limit { Ok(()) } else { Err(failing(count, &trials[trial])) }
    }

    fn summarize(&self, stop_reason: StopReason) -> Result<Summary> {
        let mut state = self.study.lock();
        let trials = state.cache.sync()?;
        let count = |state| trials.iter().filter(|trial| trial.state == state).count();
        let (complete, pruned) = (count(TrialState::Complete), count(TrialState::Pruned));
        let [failed, lost, rejected] =
            [TrialState::Failed, TrialState::Lost, TrialState::Rejected].map(count);
        // A small space can run out before the failures reach their limit.
        if stop_reason == StopReason::Exhausted
            && complete + pruned == 0
            && let Some(last) = trials
                .iter()
                .rfind(|trial| matches!(trial.state, TrialState::Failed | TrialState::Rejected))
        {
            return Err(failing(failed + rejected, last));
        }
        let best = ranking::best(trials, self.study.directions()).cloned();
        Ok(Summary { stop_reason, best, complete, pruned, failed, lost, rejected })
    }
}

fn failing(count: usize, last: &TrialRecord) -> Error {
    Error::Failing { count, trial: last.number, reason: last.reason().unwrap_or_default().into() }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("with no message")
}
