//! A worker's copy of a study, synchronized with the database if there is one.

use std::collections::BTreeMap;

use super::connection::{Connection, DbResult, SqlValue};
use super::database::{Access, Database};
use super::{Changes, Definition, read, studies, write};
use crate::{Json, Result, TrialRecord};

#[derive(Default)]
pub(crate) struct TrialCache {
    trials: Vec<TrialRecord>,
    /// `None` for a study in memory.
    database: Option<(Database, Rows)>,
    /// The attributes of a study in memory.
    attrs: BTreeMap<String, Json>,
}

/// Where the study is in its database.
struct Rows {
    study: i64,
    /// Each trial's row, by number.
    ids: Vec<i64>,
    /// The connection, and its data version, that the trials were last read from.
    seen: Option<(u64, SqlValue)>,
}

impl TrialCache {
    pub(crate) fn open(
        mut database: Database,
        name: &str,
        new: &Definition,
    ) -> Result<(Self, Definition)> {
        let (study, stored) = studies::open(&mut database, name, new)?;
        let rows = Rows { study, ids: Vec::new(), seen: None };
        Ok((Self { database: Some((database, rows)), ..Self::default() }, stored))
    }

    /// The trials as of the last transaction.
    pub(crate) fn cached(&self) -> &[TrialRecord] {
        &self.trials
    }

    /// Reads what other workers have changed, and returns the trials.
    pub(crate) fn sync(&mut self) -> Result<&[TrialRecord]> {
        if let Some((database, rows)) = &mut self.database {
            database.transact(Access::Read, |db, connection| {
                rows.sync(db, connection, &mut self.trials)
            })?;
        }
        Ok(&self.trials)
    }

    /// Shows `decide` the trials as they are now, and makes its changes before any other worker
    /// makes one. It is called again if the transaction has to be repeated.
    pub(crate) fn update<T>(
        &mut self,
        mut decide: impl FnMut(&[TrialRecord], &mut Changes) -> Result<T>,
    ) -> Result<T> {
        let mut decide = |trials: &[TrialRecord]| {
            let mut changes = Changes::new();
            decide(trials, &mut changes).map(|output| (output, changes))
        };
        let (output, changes) = match &mut self.database {
            None => decide(&self.trials)?,
            Some((database, rows)) => {
                let (decision, created) = database.transact(Access::Write, |db, connection| {
                    if let Some(lock) = db.dialect().lock_study {
                        db.run(lock, &[rows.study.into()])?;
                    }
                    rows.sync(db, connection, &mut self.trials)?;
                    let decision = decide(&self.trials);
                    let created = match &decision {
                        Ok((_, changes)) => write::write(db, rows.study, &rows.ids, changes)?,
                        Err(_) => Vec::new(),
                    };
                    Ok((decision, created))
                })?;
                rows.ids.extend(created);
                decision?
            }
        };
        for (number, change) in changes {
            change.apply(number, &mut self.trials);
        }
        Ok(output)
    }

    /// The id by which heartbeats name a trial.
    pub(crate) fn row_id(&self, number: usize) -> i64 {
        self.database.as_ref().map_or(number as i64, |(_, rows)| rows.ids[number])
    }

    pub(crate) fn attrs(&mut self) -> Result<BTreeMap<String, Json>> {
        let Some((database, rows)) = &mut self.database else { return Ok(self.attrs.clone()) };
        database.transact(Access::Read, |db, _| studies::attrs(db, rows.study))
    }

    /// Stores an attribute, unless there is one and `replace` is false. Returns what is now stored.
    pub(crate) fn set_attr(&mut self, key: &str, value: Json, replace: bool) -> Result<Json> {
        crate::error::check_name("key", key)?;
        if let Some((database, Rows { study, .. })) = &mut self.database {
            return database.transact(Access::Write, |db, _| {
                studies::set_attr(db, *study, key, &value, replace)
            });
        }
        if replace {
            self.attrs.remove(key);
        }
        Ok(self.attrs.entry(key.into()).or_insert(value).clone())
    }
}

impl Rows {
    fn sync(
        &mut self,
        db: &mut dyn Connection,
        connection: u64,
        trials: &mut Vec<TrialRecord>,
    ) -> DbResult<()> {
        let version = db.dialect().data_version.map(|sql| db.scalar(sql, &[])).transpose()?;
        let version = version.map(|version| (connection, version));
        if version.is_none() || version != self.seen {
            read::refresh(db, self.study, &mut self.ids, trials)?;
            self.seen = version;
        }
        Ok(())
    }
}
