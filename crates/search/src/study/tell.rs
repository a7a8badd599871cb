//! Turns what an objective returned into its trial's one final state.

use crate::error::describe;
use crate::record::keys;
use crate::storage::{Change, now};
use crate::{
    Error, Event, ObjectiveResult, Result, Study, Trial, TrialRecord, TrialState, ranking,
};

impl Study {
    /// Ends a trial from [`Study::ask`] with what its objective returned, and returns its state.
    ///
    /// An error or NaN fails the trial, unless the trial itself raised the error: then it is
    /// pruned, or waits for another worker. A trial that was marked as lost stays lost.
    pub fn tell(&self, trial: Trial, result: ObjectiveResult) -> Result<TrialState> {
        self.tell_multi(trial, result.map(|value| [value]))
    }

    /// As [`tell`](Self::tell), with a value for each objective.
    pub fn tell_multi(
        &self,
        mut trial: Trial,
        result: ObjectiveResult<impl Into<Vec<f64>>>,
    ) -> Result<TrialState> {
        let objectives = self.directions().len();
        if !std::sync::Arc::ptr_eq(&self.0, &trial.study.0) {
            return Err(Error::setting("trial", "another study's", "from this study's `ask`"));
        }
        let (state, values, reason) = match (result.map(Into::into), trial.raised.take()) {
            (Ok(values), _) if values.len() != objectives => failure(format!(
                "the study has {objectives} objectives, and got {} values",
                values.len()
            )),
            (Ok(values), _) if values.iter().any(|value| value.is_nan()) => {
                failure("the objective returned NaN".into())
            }
            (Ok(values), _) => (TrialState::Complete, values, None),
            (Err(_), Some(Error::Pruned { .. })) => (TrialState::Pruned, Vec::new(), None),
            (Err(_), Some(Error::Rejected { constraint, .. })) => {
                (TrialState::Rejected, Vec::new(), Some(format!("it breaks `{constraint}`")))
            }
            (Err(_), Some(Error::GivenBack { .. })) => (TrialState::Waiting, Vec::new(), None),
            (Err(_), Some(error @ Error::Storage { .. })) => {
                trial.release();
                return Err(error);
            }
            (Err(error), _) => failure(describe(error.as_ref())),
        };

        let stored = trial.end(state, |record| match state {
            TrialState::Waiting => vec![Change::Requeue],
            _ => {
                let reported =
                    last_report(record).filter(|_| state == TrialState::Pruned && objectives == 1);
                let values = values.iter().copied().chain(reported).collect();
                let reason = reason.as_deref().map(|text| Change::system_attr(keys::REASON, text));
                let mark = (state == TrialState::Rejected)
                    .then(|| Change::system_attr(keys::REJECTED, true));
                reason
                    .into_iter()
                    .chain(mark)
                    .chain([Change::Finish { state, values, at: now() }])
                    .collect()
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
        listener(&Event::Finished { trial, best: ranking::best(trials, self.directions()) });
    }
}

fn failure(reason: String) -> (TrialState, Vec<f64>, Option<String>) {
    (TrialState::Failed, Vec::new(), Some(reason))
}

fn last_report(trial: &TrialRecord) -> Option<f64> {
    trial.reports.values().next_back().copied().filter(|value| !value.is_nan())
}
