//! Transactions that wait for a busy or restarting database.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::connection::{Connection, Fault};
use super::sqlite::Sqlite;
use super::{Place, Storage};
use crate::study::Listener;
use crate::{Error, Event, Result};

/// The longest wait for a server that has never answered, or by a worker that is told to stop.
const SHORT_WAIT: Duration = Duration::from_secs(5);

/// How long to wait for a database, and whom to tell.
#[derive(Clone, Default)]
pub(crate) struct Patience {
    pub limit: Duration,
    pub interrupt: Arc<AtomicBool>,
    pub listener: Option<Listener>,
    pub stall: Stall,
}

/// When the database was last out of reach, for any of this worker's connections.
#[derive(Clone, Default)]
pub(crate) struct Stall(Arc<Mutex<Option<Instant>>>);

impl Stall {
    pub(crate) fn is_within(&self, span: Duration) -> bool {
        self.0.lock().is_ok_and(|latest| latest.is_some_and(|at| at.elapsed() <= span))
    }

    fn note(&self) {
        _ = self.0.lock().map(|mut latest| *latest = Some(Instant::now()));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
}

pub(crate) struct Database {
    storage: Storage,
    patience: Patience,
    may_create: bool,
    connection: Option<Box<dyn Connection>>,
    /// How many connections have been made, the present one included.
    connections: u64,
    prepared_to_write: bool,
}

impl Database {
    pub(crate) fn new(storage: Storage, patience: Patience, may_create: bool) -> Self {
        let (connection, connections, prepared_to_write) = (None, 0, false);
        Self { storage, patience, may_create, connection, connections, prepared_to_write }
    }

    pub(super) fn storage(&self) -> &Storage {
        &self.storage
    }

    /// Runs `work` in a transaction, again and again until that commits or patience runs out.
    ///
    /// The answer to a commit can be lost, so `work` must bear being done twice. Its second
    /// argument changes whenever the connection does.
    pub(super) fn transact<T>(
        &mut self,
        access: Access,
        mut work: impl FnMut(&mut dyn Connection, u64) -> Result<T, Fault>,
    ) -> Result<T> {
        let start = Instant::now();
        let mut pause = Duration::from_millis(10);
        let mut announced = false;
        loop {
            let (reason, is_brief) = match self.attempt(access, &mut work) {
                Ok(output) => return Ok(output),
                Err(Fault::Fatal(reason)) => return Err(self.error(reason)),
                Err(Fault::Busy(reason)) => (reason, false),
                Err(Fault::Unreachable(reason)) => (reason, self.connections == 0),
            };
            self.patience.stall.note();
            let is_brief = is_brief || self.patience.interrupt.load(Ordering::Relaxed);
            let waited = start.elapsed();
            if waited >= self.patience.limit || (is_brief && waited >= SHORT_WAIT) {
                return Err(self.error(format!("{reason} (gave up after {waited:.1?})")));
            }
            if !announced && waited >= Duration::from_secs(1) {
                announced = true;
                if let Some(listener) = &self.patience.listener {
                    listener(&Event::WaitingForStorage { storage: &self.storage, reason: &reason });
                }
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(500));
        }
    }

    /// Any failure, or a panic, drops the connection, and that rolls the transaction back.
    fn attempt<T>(
        &mut self,
        access: Access,
        work: &mut impl FnMut(&mut dyn Connection, u64) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut connection = self.connection.take().map_or_else(|| self.connect(), Ok)?;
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

    fn connect(&mut self) -> Result<Box<dyn Connection>, Fault> {
        let connection: Box<dyn Connection> = match &self.storage.0 {
            Place::Memory => return Err(Fault::fatal("is not a database")),
            Place::Sqlite(path) => Box::new(Sqlite::open(path, self.may_create)?),
            #[cfg(feature = "postgres")]
            Place::Postgres(server) => Box::new(super::postgres::Postgres::open(server)?),
        };
        self.connections += 1;
        self.prepared_to_write = false;
        Ok(connection)
    }

    fn error(&self, reason: String) -> Error {
        Error::Storage { storage: self.storage.to_string(), reason }
    }
}
