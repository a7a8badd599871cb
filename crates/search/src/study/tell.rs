//! Turns what an objective returned into its trial's one final state.

use crate::error::describe;
use crate::record::{self, keys};
use crate::storage::{Change, now};
use crate::{Error, Event, ObjectiveResult, Result, Study, Trial, TrialRecord, TrialState};

impl Study {
    /// Ends a trial from [`Study::ask`] with what its objective returned, and returns its state.
    ///
    /// An error or NaN fails the trial, unless the trial itself raised the error: then it is
    /// pruned, or waits for another worker. A trial that was marked as lost stays lost.
    pub fn tell(&self, mut trial: Trial, result: ObjectiveResult) -> Result<TrialState> {
        if !std::sync::Arc::ptr_eq(&self.0, &trial.study.0) {
            return Err(Error::setting("trial", "another study's", "from this study's `ask`"));
        }
        let (state, value, reason) = match (result, trial.raised.take()) {
            (Ok(value), _) if value.is_nan() => failure("the objective returned NaN".into()),
            (Ok(value), _) => (TrialState::Complete, Some(value), None),
            (Err(_), Some(Error::Pruned { .. })) => (TrialState::Pruned, None, None),
            (Err(_), Some(Error::GivenBack { .. })) => (TrialState::Waiting, None, None),
            (Err(_), Some(error @ Error::Storage { .. })) => {
                trial.release();
                return Err(error);
            }
            (Err(error), _) => failure(describe(error.as_ref())),
        };

        let stored = trial.end(state, |record| match state {
            TrialState::Waiting => vec![Change::Requeue],
            _ => {
                let value = value.or_else(|| last_report(record).filter(|_| state.counts()));
                let reason = reason.as_deref().map(|text| Change::system_attr(keys::REASON, text));
                reason.into_iter().chain([Change::Finish { state, value, at: now() }]).collect()
            }
        })?;
        match stored {
            TrialState::Lost => self.emit(&Event::Superseded { trial: trial.number() }),
            TrialState::Waiting => {}
            _ => self.emit_finished(trial.number()),
        }
        Ok(stored)
    }

    fn emit_finished(&self, number: usize) {
        let Some(listener) = &self.0.settings.listener else { return };
        let state = self.lock();
        let trials = state.cache.cached();
        let trial = &trials[number];
        if let (TrialState::Complete, Some(enqueued)) = (trial.state, trial.fixed_params()) {
            for name in enqueued.keys().filter(|name| trial.find(name).is_none()) {
                listener(&Event::UnusedParam { trial: number, name });
            }
        }
        listener(&Event::Finished { trial, best: record::best(trials, self.direction()) });
    }
}

fn failure(reason: String) -> (TrialState, Option<f64>, Option<String>) {
    (TrialState::Failed, None, Some(reason))
}

fn last_report(trial: &TrialRecord) -> Option<f64> {
    trial.reports.values().next_back().copied().filter(|value| !value.is_nan())
}
