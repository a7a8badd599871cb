//! Tells other workers that this one is alive, however long its objective runs.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::connection::{Connection, DbResult};
use super::database::{Access, Database, RetryPolicy};
use crate::{Error, Result, Storage};

/// The trials that this worker is running, by number.
#[derive(Clone, Default)]
pub(crate) struct ActiveTrials(Arc<Mutex<BTreeMap<usize, ActiveTrial>>>);

pub(crate) struct ActiveTrial {
    pub row_id: i64,
    /// Whether the trial came from `ask`.
    pub asked: bool,
}

impl ActiveTrials {
    pub(crate) fn lock(&self) -> MutexGuard<'_, BTreeMap<usize, ActiveTrial>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A thread that renews the heartbeats of the running trials until it is dropped.
pub(crate) struct Heartbeat(Option<(Sender<()>, JoinHandle<()>)>);

impl Heartbeat {
    pub(crate) fn start(
        storage: &Storage,
        retry: &RetryPolicy,
        active: ActiveTrials,
        interval: Duration,
    ) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let no_wait = RetryPolicy { last_outage: retry.last_outage.clone(), ..Default::default() };
        let mut database = Database::new(storage.clone(), no_wait, false);
        let renew = move || {
            while receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let ids: Vec<_> = active.lock().values().map(|trial| trial.row_id).collect();
                if !ids.is_empty() {
                    // The next beat tries again, and the worker's own next call reports the error.
                    _ = database.transact(Access::Write, |db, _| {
                        ids.iter().try_for_each(|&id| beat(db, id))
                    });
                }
            }
        };
        let thread = thread::Builder::new().name("heartbeat".into()).spawn(renew);
        Ok(Self(Some((sender, thread.map_err(Error::thread)?))))
    }
}

impl Drop for Heartbeat {
    /// Waits for the thread, since SQLite checkpoints its log when the last connection closes.
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            drop(sender);
            _ = thread.join();
        }
    }
}

pub(super) fn beat(db: &mut dyn Connection, trial_id: i64) -> DbResult<()> {
    let sql = format!(
        "INSERT INTO trial_heartbeats (trial_id, heartbeat) VALUES ($1, {}) \
         ON CONFLICT (trial_id) DO UPDATE SET heartbeat = excluded.heartbeat",
        db.dialect().now
    );
    db.run(&sql, &[trial_id.into()]).map(drop)
}
