//! Transactions that wait for a busy or restarting database.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::connection::{Connection, DbError, DbResult};
use super::sqlite::Sqlite;
use super::{Location, Storage};
use crate::{Error, Result};

/// The longest wait for a server that has never answered, or by a worker that is told to stop.
const SHORT_WAIT: Duration = Duration::from_secs(5);

/// Called with the reason once a database has not responded for a second.
type OnWait = dyn Fn(&Storage, &str) + Send + Sync;

/// How long to wait for a database, and whom to tell.
#[derive(Clone, Default)]
pub(crate) struct RetryPolicy {
    pub limit: Duration,
    pub interrupt: Arc<AtomicBool>,
    pub on_wait: Option<Arc<OnWait>>,
    /// When the database was last unreachable, for any of this worker's connections.
    pub last_outage: Arc<Mutex<Option<Instant>>>,
}

impl RetryPolicy {
    pub(crate) fn had_outage_within(&self, span: Duration) -> bool {
        self.last_outage.lock().is_ok_and(|last| last.is_some_and(|at| at.elapsed() <= span))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

pub(crate) struct Database {
    pub(super) storage: Storage,
    retry: RetryPolicy,
    pub(super) may_create: bool,
    connection: Option<Box<dyn Connection>>,
    /// How many connections have been made, the present one included.
    connections: u64,
    prepared_to_write: bool,
}

impl Database {
    pub(crate) fn new(storage: Storage, retry: RetryPolicy, may_create: bool) -> Self {
        let (connection, connections, prepared_to_write) = (None, 0, false);
        Self { storage, retry, may_create, connection, connections, prepared_to_write }
    }

    /// Runs `work` in a transaction, and retries until that commits or the time is up.
    ///
    /// The answer to a commit can be lost, so `work` must be safe to repeat. Its second
    /// argument changes whenever the connection does.
    pub(super) fn transact<T>(
        &mut self,
        access: Access,
        mut work: impl FnMut(&mut dyn Connection, u64) -> DbResult<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let mut pause = Duration::from_millis(10);
        let mut on_wait = self.retry.on_wait.clone();
        loop {
            let (reason, gives_up_soon) = match self.attempt(access, &mut work) {
                Ok(output) => return Ok(output),
                Err(DbError::Fatal(reason)) => return Err(self.error(reason)),
                Err(DbError::Busy(reason)) => (reason, false),
                Err(DbError::Unreachable(reason)) => (reason, self.connections == 0),
            };
            if let Ok(mut last_outage) = self.retry.last_outage.lock() {
                *last_outage = Some(Instant::now());
            }
            let gives_up_soon = gives_up_soon || self.retry.interrupt.load(Ordering::Relaxed);
            let waited = start.elapsed();
            if waited >= self.retry.limit || (gives_up_soon && waited >= SHORT_WAIT) {
                return Err(self.error(format!("{reason} (gave up after {waited:.1?})")));
            }
            if let Some(on_wait) = on_wait.take_if(|_| waited >= Duration::from_secs(1)) {
                on_wait(&self.storage, &reason);
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }

    /// Any failure, or a panic, drops the connection, and that rolls the transaction back.
    fn attempt<T>(
        &mut self,
        access: Access,
        work: &mut impl FnMut(&mut dyn Connection, u64) -> DbResult<T>,
    ) -> DbResult<T> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.connect()?,
        };
        if access == Access::Write && !self.prepared_to_write {
            connection.prepare_to_write()?;
            self.prepared_to_write = true;
        }
        let begin_write = connection.dialect().begin_write;
        connection.batch(if access == Access::Write { begin_write } else { "BEGIN" })?;
        let output = work(connection.as_mut(), self.connections)?;
        connection.batch("COMMIT")?;
        self.connection = Some(connection);
        Ok(output)
    }

    fn connect(&mut self) -> DbResult<Box<dyn Connection>> {
        let connection: Box<dyn Connection> = match &self.storage.0 {
            Location::Memory => return Err(DbError::fatal("is not a database")),
            Location::Sqlite(path) => Box::new(Sqlite::open(path, self.may_create)?),
            #[cfg(feature = "postgres")]
            Location::Postgres(server) => Box::new(super::postgres::Postgres::open(server)?),
        };
        self.connections += 1;
        self.prepared_to_write = false;
        Ok(connection)
    }

    fn error(&self, reason: String) -> Error {
        Error::Storage { storage: self.storage.to_string(), reason }
    }
}
