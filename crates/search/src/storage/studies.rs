//! The rows that describe a study as a whole.

use std::collections::BTreeMap;

use super::connection::{Connection, DbResult, SqlValue};
use super::database::{Access, Database};
use super::{encoding, schema};
use crate::{Direction, Error, Json, Result};

/// The version of our own conventions within Optuna's schema. A study without it has the first.
const FORMAT_KEY: &str = "gradkiln:format";

const SAMPLER_KEY: &str = "gradkiln:sampler";
/// Optuna's.
const NAMES_KEY: &str = "study:metric_names";

/// What a study gets when it is created, and keeps.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definition {
    pub directions: Vec<Direction>,
    /// Empty, or one for each direction.
    pub objective_names: Vec<String>,
    pub sampler: Option<String>,
}

/// Finds the study, or creates it as `new`, and returns its id and its definition.
pub(super) fn open(
    database: &mut Database,
    name: &str,
    new: &Definition,
) -> Result<(i64, Definition)> {
    // Looking first leaves a database untouched if it is refused or only read.
    let mut id = database.transact(Access::Read, |db, _| {
        if schema::exists(db)? { find(db, name) } else { Ok(None) }
    })?;
    if id.is_none() && database.may_create {
        id = Some(database.transact(Access::Write, |db, _| create(db, name, new))?);
    }
    let storage = database.storage.to_string();
    let refuse = |reason| Err(Error::Study { name: name.into(), storage, reason });
    let Some(id) = id else {
        let names = database.transact(Access::Read, |db, _| names(db))?;
        return refuse(format!("does not exist; the studies there are {names:?}"));
    };

    let mut attr = |key: &str| {
        let sql = "SELECT value_json FROM study_system_attributes WHERE study_id = $1 AND key = $2";
        database.transact(Access::Read, |db, _| {
            db.scalar(sql, &[id.into(), key.into()])?.optional(encoding::read_json)
        })
    };
    let format = attr(FORMAT_KEY);
    if let Some(format) = format?.filter(|format| *format != 1) {
        return refuse(format!(
            "has format {format}, and this version reads format 1: upgrade gradkiln"
        ));
    }

    let objective_names =
        attr(NAMES_KEY)?.and_then(|names| serde_json::from_value(names).ok()).unwrap_or_default();
    let sampler = attr(SAMPLER_KEY)?.and_then(|name| serde_json::from_value(name).ok());
    let directions: Vec<_> = database.transact(Access::Read, |db, _| {
        let sql = "SELECT direction FROM study_directions WHERE study_id = $1 ORDER BY objective";
        db.rows(sql, &[id.into()])?.iter().map(|[value]| encoding::read_direction(value)).collect()
    })?;
    if directions.is_empty() {
        refuse("has no objective".into())
    } else {
        Ok((id, Definition { directions, objective_names, sampler }))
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

fn create(db: &mut dyn Connection, name: &str, new: &Definition) -> DbResult<i64> {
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
    for (&direction, objective) in new.directions.iter().zip(0..) {
        let sql =
            "INSERT INTO study_directions (study_id, direction, objective) VALUES ($1, $2, $3)";
        db.run(sql, &[id.into(), encoding::direction(direction), SqlValue::Int(objective)])?;
    }
    let names = (!new.objective_names.is_empty())
        .then(|| (NAMES_KEY, Json::from(&new.objective_names[..])));
    for (key, value) in
        names.into_iter().chain(new.sampler.as_deref().map(|name| (SAMPLER_KEY, name.into())))
    {
        let sql =
            "INSERT INTO study_system_attributes (study_id, key, value_json) VALUES ($1, $2, $3)";
        db.run(sql, &[id.into(), key.into(), value.to_string().into()])?;
    }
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
