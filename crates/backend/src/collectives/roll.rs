//! Who is there, and who is at fault. It goes through the store, which outlives a connection.

use std::time::{Duration, Instant};

use super::calls::Store;
use crate::{Error, Result};

/// `csrc/collectives/group.h` watches this key while it waits.
const ALARM: &str = "alarm";
/// The first failure, as its rank and its reason.
const CAUSE: &str = "cause";

/// How long a process that is running gets to answer, or to end.
pub(super) const GRACE: Duration = Duration::from_secs(2);
pub(super) const POLL: Duration = Duration::from_millis(10);

pub(super) struct Roll {
    pub(super) store: Store,
    pub(super) rank: usize,
    pub(super) size: usize,
    pub(super) timeout: Duration,
}

impl Roll {
    /// Waits for every process. Gloo would too, but it cannot say which is missing.
    pub(super) fn arrive(&self) -> Result<()> {
        if let Some(rank) = self.call("arrived", self.timeout)? {
            self.blame(rank, &absence(self.timeout))?;
        }
        first_failure(&self.store)?.map_or(Ok(()), Err)
    }

    /// Closing a connection drops what is still on its way, so none is closed while it is in use.
    pub(super) fn leave(&self) -> Result<()> {
        self.call("leaving", GRACE)?;
        // Rank 0 may be serving the store, so it goes last.
        self.call("left", if self.rank == 0 { GRACE } else { Duration::ZERO }).map(drop)
    }

    /// Ends the fit for all, unless an earlier failure has.
    pub(super) fn blame(&self, rank: usize, reason: &str) -> Result<()> {
        self.store.claim(CAUSE, &format!("{rank} {reason}"))?;
        self.store.claim(ALARM, "raised")
    }

    /// Turns the failure of a collective into that of the rank which caused it.
    pub(super) fn explain(&self, failure: Error) -> Error {
        let inquire = || {
            self.store.claim(ALARM, "raised")?;
            if let Some(rank) = self.call("waiting", GRACE)? {
                self.blame(rank, &format!("it has died, or was stuck for {:?}", self.timeout))?;
            }
            first_failure(&self.store)
        };
        inquire()
            .unwrap_or_else(|_| {
                Some(Error::Cluster(format!("rank 0 or its machine is gone: {failure}")))
            })
            .unwrap_or_else(|| Error::Cluster(format!("the processes have lost touch: {failure}")))
    }

    /// Answers to `occasion`, and returns the first rank that has not after `patience`.
    /// A known failure cuts the wait short.
    fn call(&self, occasion: &str, patience: Duration) -> Result<Option<usize>> {
        let (started, mut next) = (Instant::now(), 0);
        self.store.claim(&format!("{occasion}/{}", self.rank), "here")?;
        if patience.is_zero() {
            return Ok(None);
        }
        while next < self.size {
            if self.store.get(&format!("{occasion}/{next}"))?.is_some() {
                next += 1;
            } else if started.elapsed() >= patience || self.store.get(CAUSE)?.is_some() {
                return Ok(Some(next));
            } else {
                std::thread::sleep(POLL);
            }
        }
        Ok(None)
    }
}

pub(super) fn absence(timeout: Duration) -> String {
    format!("it did not join within {timeout:?}")
}

pub(super) fn first_failure(store: &Store) -> Result<Option<Error>> {
    Ok(store.get(CAUSE)?.and_then(|cause| {
        let (rank, reason) = cause.split_once(' ')?;
        Some(Error::Rank { rank: rank.parse().ok()?, reason: reason.into(), status: 1 })
    }))
}
