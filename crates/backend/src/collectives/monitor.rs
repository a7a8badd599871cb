//! Barriers that name a missing rank, and reports of failures.
//!
//! They go through the store, which outlives a broken connection.

use std::time::{Duration, Instant};

use super::c10d::Store;
use crate::{Error, Result};

/// `csrc/collectives/group.h` watches this key while it waits.
const ABORT: &str = "abort";
/// The first failure, as its rank and its reason.
const CAUSE: &str = "cause";

/// How long a process that is running gets to answer, or to end.
pub(super) const GRACE_PERIOD: Duration = Duration::from_secs(2);
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Monitor {
    pub(super) store: Store,
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) timeout: Duration,
}

impl Monitor {
    /// Waits for every process. Gloo would too, but it cannot say which is missing.
    pub(super) fn wait_for_all(&self) -> Result<()> {
        if let Some(rank) = self.barrier("arrived", self.timeout)? {
            self.report_failure(rank, &join_timeout_reason(self.timeout))?;
        }
        first_failure(&self.store)?.map_or(Ok(()), Err)
    }

    /// Closing a connection drops what is still on its way, so none is closed while it is in use.
    pub(super) fn shutdown(&self) -> Result<()> {
        self.barrier("leaving", GRACE_PERIOD)?;
        // Rank 0 may be serving the store, so it goes last.
        self.barrier("left", if self.rank == 0 { GRACE_PERIOD } else { Duration::ZERO }).map(drop)
    }

    /// Ends the fit for all, unless an earlier failure has.
    pub(super) fn report_failure(&self, rank: usize, reason: &str) -> Result<()> {
        self.store.set_if_absent(CAUSE, &format!("{rank} {reason}"))?;
        self.store.set_if_absent(ABORT, "raised")
    }

    /// Turns the failure of a collective into that of the rank which caused it.
    pub(super) fn diagnose(&self, failure: Error) -> Error {
        let find_cause = || {
            self.store.set_if_absent(ABORT, "raised")?;
            if let Some(rank) = self.barrier("waiting", GRACE_PERIOD)? {
                let reason = format!("it has died, or was stuck for {:?}", self.timeout);
                self.report_failure(rank, &reason)?;
            }
            first_failure(&self.store)
        };
        match find_cause() {
            Ok(Some(cause)) => cause,
            Ok(None) => Error::Cluster(format!("the processes lost their connection: {failure}")),
            Err(_) => Error::Cluster(format!("rank 0 or its machine is gone: {failure}")),
        }
    }

    /// Enters the barrier `name`, and returns the first rank that has not after `timeout`.
    /// A known failure cuts the wait short.
    fn barrier(&self, name: &str, timeout: Duration) -> Result<Option<usize>> {
        let (started, mut next) = (Instant::now(), 0);
        self.store.set_if_absent(&format!("{name}/{}", self.rank), "here")?;
        if timeout.is_zero() {
            return Ok(None);
        }
        while next < self.size {
            if self.store.get(&format!("{name}/{next}"))?.is_some() {
                next += 1;
            } else if started.elapsed() >= timeout || self.store.get(CAUSE)?.is_some() {
                return Ok(Some(next));
            } else {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(None)
    }
}

pub(super) fn join_timeout_reason(timeout: Duration) -> String {
    format!("it did not join within {timeout:?}")
}

pub(super) fn first_failure(store: &Store) -> Result<Option<Error>> {
    Ok(store.get(CAUSE)?.and_then(|cause| {
        let (rank, reason) = cause.split_once(' ')?;
        Some(Error::Rank { rank: rank.parse().ok()?, reason: reason.into(), status: 1 })
    }))
}
