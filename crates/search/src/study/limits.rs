use std::time::Duration;

/// When [`Study::optimize`](crate::Study::optimize) stops. A number converts to a limit on trials,
/// and a `Duration` to one on time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    pub(super) trials: Option<usize>,
    pub(super) time: Option<Duration>,
}

impl Limits {
    /// Stops when the study has this many complete and pruned trials, from all workers and runs.
    pub fn max_trials(self, total: usize) -> Self {
        Self { trials: Some(total), ..self }
    }

    /// Starts no trial after this long in the call. A trial that has started runs to its end.
    pub fn max_time(self, limit: Duration) -> Self {
        Self { time: Some(limit), ..self }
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
