//! Gives each start of the processes keys of its own, in a store that may outlive them.
//!
//! `torchrun` keeps its store when it restarts its workers, and tells them nothing by which all
//! machines could name the restart: each counts only the failures of its own workers. So every
//! process draws a ticket that is unique in the store's life, and rank 0's names the generation.
//! Another rank believes only an answer to its own ticket, which no earlier process can have given.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::calls::Store;
use super::roll::{POLL, Roll, absence};
use crate::{Error, Result};

/// The ticket of the latest rank 0, which may be dead.
const LATEST: &str = "latest";

/// Waits for the other processes, and returns their roll in a part of `store` that is new.
pub(super) fn join(store: &Store, rank: usize, size: usize, timeout: Duration) -> Result<Roll> {
    let ticket = store.increment("tickets")?.to_string();
    let applicant = Applicant { store, ticket, rank, size, timeout };
    if rank == 0 { applicant.lead() } else { applicant.follow() }
}

struct Applicant<'a> {
    store: &'a Store,
    ticket: String,
    rank: usize,
    size: usize,
    timeout: Duration,
}

impl Applicant<'_> {
    fn lead(&self) -> Result<Roll> {
        let (started, generation) = (Instant::now(), &self.ticket);
        let roll = self.roll(generation)?;
        self.store.set(LATEST, generation)?;
        let mut next = 1;
        while let Some(absent) = self.first_absent(generation, next)? {
            if started.elapsed() >= self.timeout {
                // The others learn of it once they are admitted.
                roll.blame(absent, &absence(self.timeout))?;
                break;
            }
            next = absent;
            sleep(POLL);
        }
        // Only now, since a rank that was restarted meanwhile has replaced its ticket.
        for rank in 1..self.size {
            if let Some(ticket) = self.store.get(&application(generation, rank))? {
                self.store.set(&admission(&ticket), generation)?;
            }
        }
        Ok(roll)
    }

    fn follow(&self) -> Result<Roll> {
        let (started, mut applied_to) = (Instant::now(), None);
        while started.elapsed() < self.timeout {
            if let Some(generation) = self.store.get(&admission(&self.ticket))? {
                return self.roll(&generation);
            }
            let latest = self.store.get(LATEST)?;
            if let Some(generation) = latest.filter(|latest| Some(latest) != applied_to.as_ref()) {
                self.store.set(&application(&generation, self.rank), &self.ticket)?;
                applied_to = Some(generation);
            }
            sleep(POLL);
        }
        // A rank 0 that has admitted nobody though all have applied is an earlier one.
        let absent = applied_to.map(|generation| self.first_absent(&generation, 1)).transpose()?;
        Err(Error::Rank {
            rank: absent.flatten().unwrap_or(0),
            reason: absence(self.timeout),
            status: 1,
        })
    }

    fn first_absent(&self, generation: &str, from: usize) -> Result<Option<usize>> {
        for rank in from..self.size {
            if self.store.get(&application(generation, rank))?.is_none() {
                return Ok(Some(rank));
            }
        }
        Ok(None)
    }

    fn roll(&self, generation: &str) -> Result<Roll> {
        let store = self.store.below(&format!("generation/{generation}"))?;
        Ok(Roll { store, rank: self.rank, size: self.size, timeout: self.timeout })
    }
}

/// The key of the ticket with which `rank` has applied.
fn application(generation: &str, rank: usize) -> String {
    format!("application/{generation}/{rank}")
}

/// The key of the generation to which `ticket` is admitted.
fn admission(ticket: &str) -> String {
    format!("admission/{ticket}")
}
