//! Makes Optuna's tables, and refuses those of another version.

use super::connection::{Connection, DbError, DbResult, SqlValue};

const VERSION: i64 = 12;
/// Optuna's last migration. Its later versions differ in this, not in the number.
const REVISION: &str = "v3.2.0.a";

const ENUMS: [(&str, &str); 4] = [
    ("studydirection", "'NOT_SET', 'MINIMIZE', 'MAXIMIZE'"),
    ("trialstate", "'RUNNING', 'COMPLETE', 'PRUNED', 'FAIL', 'WAITING'"),
    ("trialvaluetype", "'FINITE', 'INF_POS', 'INF_NEG'"),
    ("trialintermediatevaluetype", "'FINITE', 'INF_POS', 'INF_NEG', 'NAN'"),
];

/// Whether the tables are there. It is an error if they are of another version.
pub(super) fn exists(db: &mut dyn Connection) -> DbResult<bool> {
    let mut read = |table: &str, column: &str| {
        let found = db.scalar(db.dialect().find_table, &[table.into()])? != SqlValue::Null;
        found.then(|| db.scalar(&format!("SELECT {column} FROM {table}"), &[])).transpose()
    };
    let Some(version) = read("version_info", "schema_version")? else { return Ok(false) };
    let revision = read("alembic_version", "version_num")?.unwrap_or_else(|| "none".into());
    match (version.int()?, revision.text()?) {
        (VERSION, REVISION) => Ok(true),
        (version, revision) => Err(DbError::Fatal(format!(
            "has Optuna's schema {version}, revision {revision}, and this build reads only \
             schema {VERSION}, revision {REVISION}; a newer one needs a newer gradkiln, and an \
             older one needs `optuna storage upgrade`"
        ))),
    }
}

pub(super) fn create(db: &mut dyn Connection) -> DbResult<()> {
    let dialect = db.dialect();
    let mut tables = include_str!("schema.sql").replace("{serial}", dialect.serial);
    for (name, labels) in ENUMS {
        if dialect.has_enums {
            db.batch(&format!("CREATE TYPE {name} AS ENUM ({labels})"))?;
        }
        let column_type = if dialect.has_enums { name } else { "VARCHAR(8)" };
        tables = tables.replace(&format!("{{{name}}}"), column_type);
    }
    db.batch(&tables)?;

    let library = concat!("gradkiln ", env!("CARGO_PKG_VERSION"));
    db.run("INSERT INTO version_info VALUES (1, $1, $2)", &[VERSION.into(), library.into()])?;
    db.run("INSERT INTO alembic_version VALUES ($1)", &[REVISION.into()])?;
    Ok(())
}
