//! Gives each start of the processes keys of its own, in a store that may outlive them.
//!
//! `torchrun` keeps its store when it restarts its workers, and tells them nothing by which all
//! machines could name the restart: each counts only the failures of its own workers. So every
//! process takes an ID that is unique in the store's life, and rank 0's names the generation.
//! Another rank trusts only a reply to its own ID, which no earlier process can have given.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::c10d::Store;
use super::monitor::{Monitor, POLL_INTERVAL, join_timeout_reason};
use crate::{Error, Result};

/// The ID of the latest rank 0, which may be dead.
const LATEST: &str = "latest";

/// Waits for the other processes, and returns a monitor on a part of `store` that is new.
pub(super) fn join(store: &Store, rank: usize, size: usize, timeout: Duration) -> Result<Monitor> {
    let id = store.increment("ids")?.to_string();
    let handshake = Handshake { store, id, rank, size, timeout };
    if rank == 0 { handshake.accept_others() } else { handshake.ask_to_join() }
}

struct Handshake<'a> {
    store: &'a Store,
    id: String,
    rank: usize,
    size: usize,
    timeout: Duration,
}

impl Handshake<'_> {
    fn accept_others(&self) -> Result<Monitor> {
        let (started, generation) = (Instant::now(), &self.id);
        let monitor = self.monitor(generation)?;
        self.store.set(LATEST, generation)?;
        let mut next = 1;
        while let Some(absent) = self.first_absent(generation, next)? {
            if started.elapsed() >= self.timeout {
                // The others learn of it once they are accepted.
                monitor.report_failure(absent, &join_timeout_reason(self.timeout))?;
                break;
            }
            next = absent;
            sleep(POLL_INTERVAL);
        }
        // Only now, since a rank that was restarted meanwhile has replaced its ID.
        for rank in 1..self.size {
            if let Some(id) = self.store.get(&request_key(generation, rank))? {
                self.store.set(&reply_key(&id), generation)?;
            }
        }
        Ok(monitor)
    }

    fn ask_to_join(&self) -> Result<Monitor> {
        let (started, mut asked) = (Instant::now(), None);
        while started.elapsed() < self.timeout {
            if let Some(generation) = self.store.get(&reply_key(&self.id))? {
                return self.monitor(&generation);
            }
            let latest = self.store.get(LATEST)?;
            if let Some(generation) = latest.filter(|latest| Some(latest) != asked.as_ref()) {
                self.store.set(&request_key(&generation, self.rank), &self.id)?;
                asked = Some(generation);
            }
            sleep(POLL_INTERVAL);
        }
        // A rank 0 that has accepted nobody though all have asked is an earlier one.
        let absent = asked.map(|generation| self.first_absent(&generation, 1)).transpose()?;
        let rank = absent.flatten().unwrap_or(0);
        Err(Error::Rank { rank, reason: join_timeout_reason(self.timeout), status: 1 })
    }

    fn first_absent(&self, generation: &str, from: usize) -> Result<Option<usize>> {
        for rank in from..self.size {
            if self.store.get(&request_key(generation, rank))?.is_none() {
                return Ok(Some(rank));
            }
        }
        Ok(None)
    }

    fn monitor(&self, generation: &str) -> Result<Monitor> {
        let store = self.store.with_prefix(&format!("generation/{generation}"))?;
        Ok(Monitor { store, rank: self.rank, size: self.size, timeout: self.timeout })
    }
}

/// The key of the ID with which `rank` has asked to join.
fn request_key(generation: &str, rank: usize) -> String {
    format!("request/{generation}/{rank}")
}

/// The key of the generation to which `id` is accepted.
fn reply_key(id: &str) -> String {
    format!("reply/{id}")
}
