//! The interface to SQLite and PostgreSQL.

use std::fmt::Display;

pub(super) type DbResult<T> = Result<T, DbError>;

/// Why a statement did not run.
#[derive(Debug)]
pub(crate) enum DbError {
    /// Another client holds a lock.
    Busy(String),
    /// The server is down, or starting.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    Unreachable(String),
    /// Trying again would not help.
    Fatal(String),
}

impl DbError {
    pub(super) fn fatal(reason: impl Display) -> Self {
        Self::Fatal(reason.to_string())
    }
}

/// An argument of a statement, or a column of a row.
#[derive(Debug, Clone, PartialEq, derive_more::From)]
pub(super) enum SqlValue {
    Null,
    #[from]
    Int(i64),
    Float(f64),
    #[from(&str, String)]
    Text(String),
}

impl SqlValue {
    pub(super) fn int(&self) -> DbResult<i64> {
        match *self {
            Self::Int(number) => Ok(number),
            _ => Err(self.is_not("an integer")),
        }
    }

    pub(super) fn float(&self) -> DbResult<f64> {
        match *self {
            Self::Float(number) => Ok(number),
            _ => self.int().map(|number| number as f64).map_err(|_| self.is_not("a number")),
        }
    }

    pub(super) fn text(&self) -> DbResult<&str> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err(self.is_not("text")),
        }
    }

    /// Reads a nullable column.
    pub(super) fn optional<T>(&self, read: fn(&Self) -> DbResult<T>) -> DbResult<Option<T>> {
        (*self != Self::Null).then(|| read(self)).transpose()
    }

    pub(super) fn is_not(&self, expected: &str) -> DbError {
        DbError::Fatal(format!("found {self:?} in place of {expected}"))
    }
}

/// The pieces of SQL in which the databases differ.
pub(super) struct Dialect {
    /// Begins a transaction that will write.
    pub begin_write: &'static str,
    /// Keeps other writers from the study `$1`, where `begin_write` has not.
    pub lock_study: Option<&'static str>,
    /// Keeps others from making tables or studies, where `begin_write` has not.
    pub lock_schema: Option<&'static str>,
    /// Gives a number that changes when another connection writes.
    pub data_version: Option<&'static str>,
    /// Gives a row if the table `$1` exists.
    pub find_table: &'static str,
    /// The integers of the JSON array `$1`.
    pub listed_ids: &'static str,
    /// The database's clock, as Optuna writes heartbeats.
    pub now: &'static str,
    /// For how many seconds a worker could have renewed `heartbeat`, and has not.
    pub heartbeat_age: &'static str,
    /// The type of a primary key that counts up.
    pub serial: &'static str,
    pub has_enums: bool,
}

pub(super) trait Connection: Send {
    fn dialect(&self) -> &'static Dialect;

    /// Runs statements that have no arguments.
    fn batch(&mut self, sql: &str) -> DbResult<()>;

    /// Runs a statement whose arguments are `$1`, `$2`, and so on.
    fn run(&mut self, sql: &str, args: &[SqlValue]) -> DbResult<Vec<Vec<SqlValue>>>;

    /// Tunes a database that is known to be ours or empty, outside any transaction.
    fn prepare_to_write(&mut self) -> DbResult<()> {
        Ok(())
    }
}

impl dyn Connection + '_ {
    /// The rows of a statement that gives `N` columns.
    pub(super) fn rows<const N: usize>(
        &mut self,
        sql: &str,
        args: &[SqlValue],
    ) -> DbResult<Vec<[SqlValue; N]>> {
        let wrong_width = |_| DbError::Fatal(format!("`{sql}` did not give {N} columns"));
        self.run(sql, args)?.into_iter().map(|row| row.try_into().map_err(wrong_width)).collect()
    }

    /// The first row of a statement that gives one column.
    pub(super) fn scalar(&mut self, sql: &str, args: &[SqlValue]) -> DbResult<SqlValue> {
        Ok(self.rows(sql, args)?.into_iter().next().map_or(SqlValue::Null, |[value]| value))
    }
}
