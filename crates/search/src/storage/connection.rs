//! The little that SQLite and PostgreSQL must have in common.

use std::fmt::Display;

/// Why a statement did not run.
#[derive(Debug)]
pub(crate) enum Fault {
    /// Another client is in the way.
    Busy(String),
    /// The server is down, or on its way up.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    Unreachable(String),
    /// Trying again would not help.
    Fatal(String),
}

impl Fault {
    pub(super) fn fatal(reason: impl Display) -> Self {
        Self::Fatal(reason.to_string())
    }
}

/// An argument of a statement, or a column of a row.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Cell {
    Null,
    Int(i64),
    Float(f64),
    Text(String),
}

impl Cell {
    pub(super) fn int(&self) -> Result<i64, Fault> {
        match *self {
            Self::Int(number) => Ok(number),
            _ => Err(self.is_not("an integer")),
        }
    }

    pub(super) fn float(&self) -> Result<f64, Fault> {
        match *self {
            Self::Float(number) => Ok(number),
            _ => self.int().map(|number| number as f64).map_err(|_| self.is_not("a number")),
        }
    }

    pub(super) fn text(&self) -> Result<&str, Fault> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err(self.is_not("text")),
        }
    }

    pub(super) fn non_null(&self) -> Option<&Self> {
        (*self != Self::Null).then_some(self)
    }

    pub(super) fn is_not(&self, expected: &str) -> Fault {
        Fault::Fatal(format!("found {self:?} in place of {expected}"))
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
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
    pub silence: &'static str,
    /// The type of a primary key that counts up.
    pub serial: &'static str,
    pub has_enums: bool,
}

pub(super) trait Connection: Send {
    fn dialect(&self) -> &'static Dialect;

    /// Runs statements that have no arguments.
    fn batch(&mut self, sql: &str) -> Result<(), Fault>;

    /// Runs a statement whose arguments are `$1`, `$2`, and so on.
    fn run(&mut self, sql: &str, args: &[Cell]) -> Result<Vec<Vec<Cell>>, Fault>;

    /// Tunes a database that is known to be ours or empty, outside any transaction.
    fn prepare_to_write(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}

impl dyn Connection + '_ {
    /// The rows of a statement that gives `N` columns.
    pub(super) fn rows<const N: usize>(
        &mut self,
        sql: &str,
        args: &[Cell],
    ) -> Result<Vec<[Cell; N]>, Fault> {
        let misshapen = |_| Fault::Fatal(format!("`{sql}` did not give {N} columns"));
        self.run(sql, args)?.into_iter().map(|row| row.try_into().map_err(misshapen)).collect()
    }

    /// The first row of a statement that gives one column.
    pub(super) fn cell(&mut self, sql: &str, args: &[Cell]) -> Result<Cell, Fault> {
        Ok(self.rows(sql, args)?.into_iter().next().map_or(Cell::Null, |[cell]| cell))
    }
}

/// The argument for [`Dialect::listed_ids`].
pub(super) fn id_list(ids: &[i64]) -> Cell {
    crate::Json::from(ids).to_string().into()
}
