use crate::TrialRecord;

/// Why [`Study::optimize`](crate::Study::optimize) returned. It displays as a note for the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[non_exhaustive]
pub enum StopReason {
    /// The study has its total of trials.
    #[display("the study has all its trials")]
    MaxTrials,
    /// Every point of the space has been tried.
    #[display("the search space is exhausted: every point has been tried")]
    Exhausted,
    /// The time is up.
    #[display("the time is up")]
    MaxTime,
    /// The interrupt flag was set, or the objective gave its trial back.
    #[display("the search was interrupted")]
    Interrupted,
}

/// The whole study, from all workers, as [`Study::optimize`](crate::Study::optimize) left it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Summary {
    /// Why this worker stopped.
    pub stop_reason: StopReason,
    /// The feasible complete trial with the best value, or first value.
    pub best: Option<TrialRecord>,
    /// How many trials returned a value.
    pub complete: usize,
    /// How many were ended early.
    pub pruned: usize,
    /// How many returned an error or NaN, or panicked.
    pub failed: usize,
    /// How many lost their worker.
    pub lost: usize,
    /// How many broke a constraint before any work.
    pub rejected: usize,
}
