use std::fmt;

use crate::{Direction, TrialRecord, TrialState, record};

/// Why [`Study::optimize`](crate::Study::optimize) returned. It displays as a note for the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The study has its total of trials.
    MaxTrials,
    /// Every point of the space has been tried.
    Exhausted,
    /// The time is up.
    MaxTime,
    /// The interrupt flag was set, or the objective gave its trial back.
    Interrupted,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::MaxTrials => "the study has all its trials",
            Self::Exhausted => "the search space is exhausted: every point has been tried",
            Self::MaxTime => "the time is up",
            Self::Interrupted => "the search was interrupted",
        })
    }
}

/// The whole study, from all workers, as [`Study::optimize`](crate::Study::optimize) left it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Summary {
    /// Why this worker stopped.
    pub stop_reason: StopReason,
    /// The complete trial with the best value.
    pub best: Option<TrialRecord>,
    /// How many trials returned a value.
    pub complete: usize,
    /// How many were ended early.
    pub pruned: usize,
    /// How many returned an error or NaN, or panicked.
    pub failed: usize,
    /// How many lost their worker.
    pub lost: usize,
}

impl Summary {
    pub(super) fn new(
        stop_reason: StopReason,
        trials: &[TrialRecord],
        direction: Direction,
    ) -> Self {
        let count = |state| trials.iter().filter(|trial| trial.state == state).count();
        Self {
            stop_reason,
            best: record::best(trials, direction).cloned(),
            complete: count(TrialState::Complete),
            pruned: count(TrialState::Pruned),
            failed: count(TrialState::Failed),
            lost: count(TrialState::Lost),
        }
    }
}
