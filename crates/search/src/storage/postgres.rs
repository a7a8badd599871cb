mod certificate;
mod server;
mod tls;
mod verifier;

use std::collections::HashMap;
use std::error::Error;
use std::io;

use bytes::BytesMut;
use postgres::error::SqlState;
use postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Statement};

pub(super) use self::server::Server;
use super::connection::{Connection, DbError, DbResult, Dialect, SqlValue};
use crate::error::describe;

type Converted<T> = Result<T, Box<dyn Error + Send + Sync>>;

const DIALECT: Dialect = Dialect {
    begin_write: "BEGIN ISOLATION LEVEL READ COMMITTED",
    // Optuna takes the same lock to number a new trial.
    lock_study: Some("SELECT 1 FROM studies WHERE study_id = $1 FOR UPDATE"),
    // The key spells "gradkiln".
    lock_schema: Some("SELECT pg_advisory_xact_lock(x'677261646b696c6e'::bigint)"),
    data_version: None,
    // `to_regclass` answers from a cache, which can miss a table made while we waited for the lock.
    find_table: "SELECT 1 FROM pg_class WHERE relname = $1 AND pg_table_is_visible(oid)",
    listed_ids: "(SELECT value::integer FROM json_array_elements_text($1))",
    now: "clock_timestamp()",
    // The time that the server was down does not count.
    heartbeat_age: "extract(epoch FROM clock_timestamp() - CASE WHEN heartbeat IS NOT NULL \
              THEN greatest(heartbeat::timestamptz, pg_postmaster_start_time()) END)::float8",
    serial: "SERIAL",
    has_enums: true,
};

/// The time-outs keep a frozen worker from holding the study's lock forever, and a waiting one
/// from hanging with no message.
const SESSION: &str = "SET DateStyle = ISO; SET lock_timeout = '2s'; \
                       SET idle_in_transaction_session_timeout = '60s'";

pub(super) struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
}

impl Postgres {
    pub(super) fn open(server: &Server) -> DbResult<Self> {
        let mut client = server.tls.connect(&server.config)?;
        client.batch_execute(SESSION)?;
        Ok(Self { client, statements: HashMap::new() })
    }
}

impl Connection for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn batch(&mut self, sql: &str) -> DbResult<()> {
        Ok(self.client.batch_execute(sql)?)
    }

    fn run(&mut self, sql: &str, args: &[SqlValue]) -> DbResult<Vec<Vec<SqlValue>>> {
        if !self.statements.contains_key(sql) {
            self.statements.insert(sql.into(), self.client.prepare(sql)?);
        }
        let args: Vec<_> = args.iter().map(|arg| arg as &(dyn ToSql + Sync)).collect();
        let rows = self.client.query(&self.statements[sql], &args)?;
        let values = rows.iter().map(|row| (0..row.len()).map(|i| row.try_get(i)).collect());
        values.collect::<Result<_, _>>().map_err(|error| DbError::Fatal(describe(&error)))
    }
}

/// Arguments travel as text, which the server reads as whatever type the statement needs.
impl ToSql for SqlValue {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        let text = match self {
            Self::Null => return Ok(IsNull::Yes),
            Self::Int(number) => &number.to_string(),
            Self::Float(number) => &format!("{number:e}"),
            Self::Text(text) => text,
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

impl FromSql<'_> for SqlValue {
    fn from_sql(kind: &Type, bytes: &[u8]) -> Converted<Self> {
        Ok(match *kind {
            Type::INT4 => Self::Int(i32::from_sql(kind, bytes)?.into()),
            Type::INT8 => Self::Int(i64::from_sql(kind, bytes)?),
            Type::FLOAT8 => Self::Float(f64::from_sql(kind, bytes)?),
            // An enum arrives as its label.
            _ => Self::Text(str::from_utf8(bytes)?.into()),
        })
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl From<postgres::Error> for DbError {
    fn from(error: postgres::Error) -> Self {
        let reason = describe(&error).replace("password missing", "no password: set PGPASSWORD");
        let io_error = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        // A refused certificate arrives as invalid data.
        let is_disconnected =
            io_error.is_some_and(|error| error.kind() != io::ErrorKind::InvalidData);
        match error.code().map(SqlState::code) {
            // Serialisation failure, deadlock, lock time-out, no free connection.
            Some("40001" | "40P01" | "55P03" | "53300") => Self::Busy(reason),
            // Shutting down, crashed, starting up, session timed out, connection failed.
            Some("57P01" | "57P02" | "57P03" | "57P05" | "25P03" | "08000" | "08003" | "08006") => {
                Self::Unreachable(reason)
            }
            None if error.is_closed() || is_disconnected => Self::Unreachable(reason),
            _ => Self::Fatal(reason),
        }
    }
}
