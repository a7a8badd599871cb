use std::path::Path;
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql};

use super::connection::{Connection, DbError, DbResult, Dialect, SqlValue};

const DIALECT: Dialect = Dialect {
    begin_write: "BEGIN IMMEDIATE",
    lock_study: None,
    lock_schema: None,
    data_version: Some("PRAGMA data_version"),
    find_table: "SELECT 1 FROM sqlite_master WHERE name = $1",
    listed_ids: "(SELECT value FROM json_each($1))",
    now: "strftime('%Y-%m-%d %H:%M:%f000', 'now')",
    heartbeat_age: "(julianday('now') - julianday(heartbeat)) * 86400",
    serial: "INTEGER",
    has_enums: false,
};

pub(super) struct Sqlite {
    connection: rusqlite::Connection,
    is_local: bool,
}

impl Sqlite {
    pub(super) fn open(path: &Path, create: bool) -> DbResult<Self> {
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, create);
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(Duration::from_secs(1))?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { connection, is_local: !is_on_network(path) })
    }
}

impl Connection for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn batch(&mut self, sql: &str) -> DbResult<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn run(&mut self, sql: &str, args: &[SqlValue]) -> DbResult<Vec<Vec<SqlValue>>> {
        // SQLite would number `$2` by its first use, and `?2` by its digit.
        let mut statement = self.connection.prepare_cached(&sql.replace('$', "?"))?;
        let width = statement.column_count();
        let rows = statement.query_map(rusqlite::params_from_iter(args), |row| {
            (0..width).map(|column| row.get_ref(column).map(read_column)).collect()
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// With a write-ahead log a commit need not wait for the disk, and readers block nobody.
    /// The log needs shared memory, which machines that share a folder do not have.
    fn prepare_to_write(&mut self) -> DbResult<()> {
        self.batch(if self.is_local {
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"
        } else {
            "PRAGMA journal_mode = DELETE"
        })
    }
}

#[cfg(target_os = "linux")]
fn is_on_network(path: &Path) -> bool {
    const NETWORK_FILE_SYSTEMS: [u32; 9] = [
        0x0000_6969, // NFS
        0xFF53_4D42, // CIFS
        0xFE53_4D42, // SMB2
        0x0BD0_0BD0, // Lustre
        0x4750_4653, // GPFS
        0x00C3_6400, // Ceph
        0x1983_0326, // BeeGFS
        0x1803_1977, // Weka
        0x6573_5546, // FUSE, which carries most others
    ];
    rustix::fs::statfs(path).is_ok_and(|fs| NETWORK_FILE_SYSTEMS.contains(&(fs.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_on_network(_: &Path) -> bool {
    false
}

impl ToSql for SqlValue {
    fn to_sql(&self, argument: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Int(number) => ValueRef::Integer(*number),
            Self::Float(number) => ValueRef::Real(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
        };
        value.to_sql(argument)
    }
}

fn read_column(value: ValueRef<'_>) -> SqlValue {
    match value {
        ValueRef::Null => SqlValue::Null,
        ValueRef::Integer(number) => SqlValue::Int(number),
        ValueRef::Real(number) => SqlValue::Float(number),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => (&*String::from_utf8_lossy(bytes)).into(),
    }
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{DatabaseBusy, DatabaseLocked, FileLockingProtocolFailed};
        match error.sqlite_error_code() {
            Some(DatabaseBusy | DatabaseLocked | FileLockingProtocolFailed) => {
                Self::Busy(error.to_string())
            }
            // SQLite's own words for these leave out the system's reason.
            Some(ErrorCode::SystemIoFailure) => Self::fatal(format!("{error}: is the disk full?")),
            Some(ErrorCode::CannotOpen) => Self::fatal(format!(
                "{error}: its folder has to exist and be writable, even for reading"
            )),
            _ => Self::fatal(error),
        }
    }
}
