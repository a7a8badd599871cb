//! The rows that describe a study as a whole.

use std::collections::BTreeMap;

use super::connection::{Connection, DbResult, SqlValue};
use super::database::{Access, Database};
use super::{encoding, schema};
use crate::{Direction, Error, Json, Result};

/// The version of our own conventions within Optuna's schema. A study without it has the first.
const FORMAT_KEY: &str = "gradkiln:format";

/// Finds or creates the study, and returns its id and direction.
///
/// With no `direction`, a stored study keeps its own and a new one minimizes.
pub(super) fn open(
    database: &mut Database,
    name: &str,
    direction: Option<Direction>,
) -> Result<(i64, Direction)> {
    // Looking first leaves a database untouched if it is refused or only read.
    let mut id = database.transact(Access::Read, |db, _| {
        if schema::exists(db)? { find(db, name) } else { Ok(None) }
    })?;
    if id.is_none() && database.may_create {
        id = Some(database.transact(Access::Write, |db, _| create(db, name, direction))?);
    }
    let storage = database.storage.to_string();
    let refuse = |reason| Err(Error::Study { name: name.into(), storage, reason });
    let Some(id) = id else {
        let names = database.transact(Access::Read, |db, _| names(db))?;
        return refuse(format!("does not exist; the studies there are {names:?}"));
    };

    let format = database.transact(Access::Read, |db, _| {
        let sql = "SELECT value_json FROM study_system_attributes WHERE study_id = $1 AND key = $2";
        db.scalar(sql, &[id.into(), FORMAT_KEY.into()])?.optional(encoding::read_json)
    });
    if let Some(format) = format?.filter(|format| *format != 1) {
        return refuse(format!(
            "has format {format}, and this version reads format 1: upgrade gradkiln"
        ));
    }

    let directions = database.transact(Access::Read, |db, _| {
        let sql = "SELECT direction FROM study_directions WHERE study_id = $1";
        db.rows(sql, &[id.into()])?.iter().map(|[value]| encoding::read_direction(value)).collect()
    });
    match Vec::as_slice(&directions?) {
        &[stored] if direction.is_none_or(|wanted| wanted == stored) => Ok((id, stored)),
        [Direction::Minimize] => refuse("minimizes, and cannot be opened to maximize".into()),
        [Direction::Maximize] => refuse("maximizes, and cannot be opened to minimize".into()),
        all => refuse(format!("has {} objectives, and only one is supported", all.len())),
    }
}

fn find(db: &mut dyn Connection, name: &str) -> DbResult<Option<i64>> {
    let sql = "SELECT study_id FROM studies WHERE study_name = $1";
    db.scalar(sql, &[name.into()])?.optional(SqlValue::int)
}

fn names(db: &mut dyn Connection) -> DbResult<Vec<String>> {
    let sql = "SELECT study_name FROM studies ORDER BY study_id";
    let rows = if schema::exists(db)? { db.rows(sql, &[])? } else { Vec::new() };
    rows.iter().map(|[name]| name.text().map(String::from)).collect()
}

fn create(db: &mut dyn Connection, name: &str, direction: Option<Direction>) -> DbResult<i64> {
    if let Some(lock) = db.dialect().lock_schema {
        db.batch(lock)?;
    }
    if !schema::exists(db)? {
        schema::create(db)?;
    }
    if let Some(id) = find(db, name)? {
        return Ok(id);
    }
    let sql = "INSERT INTO studies (study_name) VALUES ($1) RETURNING study_id";
    let id = db.scalar(sql, &[name.into()])?.int()?;
    db.run(
        "INSERT INTO study_directions (study_id, direction, objective) VALUES ($1, $2, 0)",
        &[id.into(), encoding::direction(direction.unwrap_or_default())],
    )?;
    Ok(id)
}

pub(super) fn attrs(db: &mut dyn Connection, study: i64) -> DbResult<BTreeMap<String, Json>> {
    let sql = "SELECT key, value_json FROM study_user_attributes WHERE study_id = $1";
    let rows = db.rows(sql, &[study.into()])?;
    rows.iter().map(|[key, json]| Ok((key.text()?.into(), encoding::read_json(json)?))).collect()
}

/// Stores an attribute, unless there is one and `replace` is false. Returns what is now stored.
pub(super) fn set_attr(
    db: &mut dyn Connection,
    study: i64,
    key: &str,
    value: &Json,
    replace: bool,
) -> DbResult<Json> {
    let winner = if replace { "excluded" } else { "study_user_attributes" };
    let sql = format!(
        "INSERT INTO study_user_attributes (study_id, key, value_json) VALUES ($1, $2, $3) \
         ON CONFLICT (study_id, key) DO UPDATE SET value_json = {winner}.value_json \
         RETURNING value_json"
    );
    encoding::read_json(&db.scalar(&sql, &[study.into(), key.into(), value.to_string().into()])?)
}
