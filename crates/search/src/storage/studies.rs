//! The rows that describe a study as a whole.

use std::collections::BTreeMap;

use super::connection::{Cell, Connection, Fault};
use super::database::{Access, Database};
use super::{encoding, schema};
use crate::{Direction, Error, Json, Result};

/// The version of our own conventions within Optuna's schema. A study without it has the first.
const FORMAT_KEY: &str = "gradkiln:format";

/// The study that a worker asks for.
pub(crate) struct Wanted<'a> {
    pub name: &'a str,
    /// `None` accepts either, and makes a new study minimise.
    pub direction: Option<Direction>,
    pub may_create: bool,
}

/// Finds or makes the study, and returns its id and direction.
pub(super) fn open(database: &mut Database, wanted: &Wanted) -> Result<(i64, Direction)> {
    // Looking first leaves a database untouched if it is refused or only read.
    let mut id = database.transact(Access::Read, |db, _| {
        if schema::exists(db)? { find(db, wanted.name) } else { Ok(None) }
    })?;
    if id.is_none() && wanted.may_create {
        id = Some(database.transact(Access::Write, |db, _| create(db, wanted))?);
    }
    let storage = database.storage().to_string();
    let refuse = |reason| Err(Error::Study { name: wanted.name.into(), storage, reason });
    let Some(id) = id else {
        let names = database.transact(Access::Read, |db, _| names(db))?;
        return refuse(format!("does not exist; the studies there are {names:?}"));
    };

    let format = database.transact(Access::Read, |db, _| {
        let sql = "SELECT value_json FROM study_system_attributes WHERE study_id = $1 AND key = $2";
        let format = db.cell(sql, &[id.into(), FORMAT_KEY.into()])?;
        format.non_null().map(encoding::read_json).transpose()
    });
    if let Some(format) = format?.filter(|format| *format != 1) {
        return refuse(format!(
            "has format {format}, and this version reads format 1: upgrade gradkiln"
        ));
    }

    let directions = database.transact(Access::Read, |db, _| {
        let sql = "SELECT direction FROM study_directions WHERE study_id = $1";
        db.rows(sql, &[id.into()])?.iter().map(|[cell]| encoding::read_direction(cell)).collect()
    });
    match Vec::as_slice(&directions?) {
        &[stored] if wanted.direction.is_none_or(|wanted| wanted == stored) => Ok((id, stored)),
        [Direction::Minimize] => refuse("minimises, and cannot be opened to maximise".into()),
        [Direction::Maximize] => refuse("maximises, and cannot be opened to minimise".into()),
        all => refuse(format!("has {} objectives, and only one is supported", all.len())),
    }
}

fn find(db: &mut dyn Connection, name: &str) -> Result<Option<i64>, Fault> {
    let id = db.cell("SELECT study_id FROM studies WHERE study_name = $1", &[name.into()])?;
    id.non_null().map(|id| id.int()).transpose()
}

fn names(db: &mut dyn Connection) -> Result<Vec<String>, Fault> {
    let sql = "SELECT study_name FROM studies ORDER BY study_id";
    let rows = if schema::exists(db)? { db.rows(sql, &[])? } else { Vec::new() };
    rows.iter().map(|[name]| name.text().map(String::from)).collect()
}

fn create(db: &mut dyn Connection, wanted: &Wanted) -> Result<i64, Fault> {
    if let Some(lock) = db.dialect().lock_schema {
        db.batch(lock)?;
    }
    if !schema::exists(db)? {
        schema::create(db)?;
    }
    if let Some(id) = find(db, wanted.name)? {
        return Ok(id);
    }
    let sql = "INSERT INTO studies (study_name) VALUES ($1) RETURNING study_id";
    let id = db.cell(sql, &[wanted.name.into()])?.int()?;
    db.run(
        "INSERT INTO study_directions (study_id, direction, objective) VALUES ($1, $2, 0)",
        &[id.into(), encoding::direction(wanted.direction.unwrap_or_default())],
    )?;
    Ok(id)
}

pub(super) fn attrs(db: &mut dyn Connection, study: i64) -> Result<BTreeMap<String, Json>, Fault> {
    let sql = "SELECT key, value_json FROM study_user_attributes WHERE study_id = $1";
    let entry = |[key, value]: &[_; 2]| Ok((Cell::text(key)?.into(), encoding::read_json(value)?));
    db.rows(sql, &[study.into()])?.iter().map(entry).collect()
}

/// Stores an attribute, unless there is one and `replace` is false. Returns what is now stored.
pub(super) fn set_attr(
    db: &mut dyn Connection,
    study: i64,
    (key, value): (&str, &Json),
    replace: bool,
) -> Result<Json, Fault> {
    let winner = if replace { "excluded" } else { "study_user_attributes" };
    let sql = format!(
        "INSERT INTO study_user_attributes (study_id, key, value_json) VALUES ($1, $2, $3) \
         ON CONFLICT (study_id, key) DO UPDATE SET value_json = {winner}.value_json \
         RETURNING value_json"
    );
    encoding::read_json(&db.cell(&sql, &[study.into(), key.into(), value.to_string().into()])?)
}
