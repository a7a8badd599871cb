//! Where a study is kept.
//!
//! Every worker holds all trials in a [`TrialCache`], and changes them only through a transaction that
//! locks the study. So the rules of a search are written once, over plain records, and a
//! database only has to store rows.

mod cache;
mod change;
mod connection;
mod database;
mod encoding;
mod heartbeat;
mod ownership;
#[cfg(feature = "postgres")]
mod postgres;
mod read;
mod schema;
mod sqlite;
mod studies;
mod write;

use std::path::PathBuf;
use std::str::FromStr;

use derive_more::{Debug, Display};

pub(crate) use cache::TrialCache;
pub(crate) use change::{Change, Changes, now};
pub(crate) use database::{Database, RetryPolicy};
pub(crate) use heartbeat::{ActiveTrial, ActiveTrials, Heartbeat};
pub(crate) use studies::Definition;

use crate::{Error, Result};

/// Where a study is kept: in memory, in a SQLite file (by default `study.db`) or in PostgreSQL.
///
/// It parses from `:memory:`, a path, `sqlite:///PATH` or `postgresql://USER:PASSWORD@HOST/DATABASE`.
/// Neither `Display` nor `Debug` shows a password.
#[derive(Clone, Debug, Display)]
#[debug("Storage({_0})")]
pub struct Storage(Location);

#[derive(Clone, Display)]
enum Location {
    #[display(":memory:")]
    Memory,
    #[display("{}", _0.display())]
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Server>),
}

impl Storage {
    /// Keeps the study for as long as its [`Study`](crate::Study) lives.
    pub fn memory() -> Self {
        Self(Location::Memory)
    }

    /// Keeps the study in a SQLite file, which is created if its folder exists.
    pub fn sqlite(path: impl Into<PathBuf>) -> Self {
        Self(Location::Sqlite(path.into()))
    }

    /// Whether other processes can open the same study.
    pub fn is_shared(&self) -> bool {
        !matches!(self.0, Location::Memory)
    }
}

impl Default for Storage {
    fn default() -> Self {
        Self::sqlite("study.db")
    }
}

impl FromStr for Storage {
    type Err = Error;

    /// An address may hold a password, so no error repeats it.
    fn from_str(address: &str) -> Result<Self> {
        let refuse = |problem: &str| Err(Error::Address(problem.into()));
        let Some((scheme, rest)) = address.split_once("://") else {
            let has_login = address.split_once('@').is_some_and(|(login, _)| login.contains(':'));
            return match address {
                "" => refuse("is empty"),
                ":memory:" => Ok(Self::memory()),
                _ if has_login || address.contains("password=") => {
                    refuse("seems to hold a password, but does not start with `postgresql://`")
                }
                path => Ok(Self::sqlite(path)),
            };
        };
        // SQLAlchemy's addresses may name a Python driver, as in `postgresql+psycopg2`.
        match scheme.split_once('+').map_or(scheme, |(database, _driver)| database) {
            "sqlite" => match rest.strip_prefix('/') {
                Some(":memory:") => Ok(Self::memory()),
                Some(path) if path.contains('?') => refuse("of a SQLite file takes no options"),
                Some(path) if !path.is_empty() => Ok(Self::sqlite(path)),
                _ => refuse("must be `sqlite:///relative/path` or `sqlite:////absolute/path`"),
            },
            #[cfg(feature = "postgres")]
            "postgresql" | "postgres" => Ok(Self(Location::Postgres(Box::new(rest.parse()?)))),
            #[cfg(not(feature = "postgres"))]
            "postgresql" | "postgres" => refuse("needs a build with the cargo feature `postgres`"),
            _ => refuse("must be a path, or start with `sqlite:///` or `postgresql://`"),
        }
    }
}
