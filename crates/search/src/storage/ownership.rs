//! Tells the running trials of our workers from Optuna's, whose heartbeats have another interval.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::record::keys;
use crate::{Json, TrialRecord};

/// Far longer than the interval of any heartbeat that Optuna is given in practice.
const MAX_HEARTBEAT_AGE: Duration = Duration::from_secs(3600);

/// The value of [`keys::STARTED`]. It holds for one start only, since Optuna may take a trial that
/// we gave back, and copies every attribute to its retries.
pub(super) fn mark(started: SystemTime) -> Json {
    (started.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64).into()
}

/// `last_distribution` is the stored text of the trial's last parameter, if it has one.
pub(super) fn is_ours(trial: &TrialRecord, last_distribution: Option<&str>) -> bool {
    match (trial.system_attrs.get(keys::STARTED), last_distribution) {
        (Some(stored), _) => trial.started.is_some_and(|started| *stored == mark(started)),
        // Release 0.1.0 left no mark, but its JSON lacks the space that Python puts after a colon.
        (None, Some(json)) => json.starts_with(r#"{"name":""#),
        (None, None) => trial.heartbeat_age() > Some(MAX_HEARTBEAT_AGE),
    }
}
