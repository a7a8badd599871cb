//! Loads trials from their rows.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use super::connection::{Connection, DbError, DbResult, SqlValue};
use super::{encoding, ownership};
use crate::record::keys;
use crate::{Json, TrialRecord, TrialState};

/// Brings `trials`, and the row `ids` that go with them, up to date.
///
/// A finished trial never changes, so only the others and the new ones are read.
pub(super) fn refresh(
    db: &mut dyn Connection,
    study: i64,
    ids: &mut Vec<i64>,
    trials: &mut Vec<TrialRecord>,
) -> DbResult<()> {
    let new = db.rows(
        "SELECT trial_id FROM trials WHERE study_id = $1 AND trial_id > $2 ORDER BY trial_id",
        &[study.into(), ids.last().copied().unwrap_or(0).into()],
    )?;
    let new = new.iter().map(|[id]| id.int()).collect::<Result<Vec<_>, _>>()?;
    let unfinished = trials.iter().filter(|trial| !trial.state.is_finished());
    let (wanted, records) = unfinished
        .map(|trial| (ids[trial.number], trial.number))
        .chain(new.iter().copied().zip(trials.len()..))
        .map(|(id, number)| (id, TrialRecord { number, ..TrialRecord::default() }))
        .unzip();

    for record in (Batch { db, ids: wanted, records }).load()? {
        match trials.get_mut(record.number) {
            Some(known) => *known = record,
            None => trials.push(record),
        }
    }
    ids.extend(new);
    Ok(())
}

/// Empty records to fill in, by ascending row id.
struct Batch<'a> {
    db: &'a mut dyn Connection,
    ids: Vec<i64>,
    records: Vec<TrialRecord>,
}

impl Batch<'_> {
    /// States are read first: if one is final, so is all that is read after it.
    fn load(mut self) -> DbResult<Vec<TrialRecord>> {
        if self.ids.is_empty() {
            return Ok(Vec::new());
        }
        self.load_states()?;
        let mut last_distributions = HashMap::new();
        let columns = "param_name, param_value, distribution_json";
        self.each("trial_params", columns, "param_id", |trial, [name, raw, distribution]| {
            trial.params.push(encoding::read_param(name, raw, distribution)?);
            if trial.state == TrialState::Running {
                last_distributions.insert(trial.number, distribution.text()?.to_owned());
            }
            Ok(())
        })?;
        self.each("trial_values", "value, value_type", "objective", |trial, [number, kind]| {
            trial.values.push(encoding::read_float(number, kind)?);
            trial.value = Some(trial.values[0]);
            Ok(())
        })?;
        let columns = "step, intermediate_value, intermediate_value_type";
        self.each("trial_intermediate_values", columns, "step", |trial, [step, number, kind]| {
            let step = u64::try_from(step.int()?).map_err(|_| step.is_not("a step"))?;
            trial.reports.insert(step, encoding::read_float(number, kind)?);
            Ok(())
        })?;
        self.each("trial_user_attributes", "key, value_json", "key", |trial, [key, value]| {
            trial.attrs.insert(key.text()?.into(), encoding::read_json(value)?);
            Ok(())
        })?;
        self.each("trial_system_attributes", "key, value_json", "key", |trial, [key, value]| {
            trial.state = match (key.text()?, trial.state) {
                (keys::LOST, TrialState::Failed) => TrialState::Lost,
                (keys::REJECTED, TrialState::Pruned) => TrialState::Rejected,
                (_, state) => state,
            };
            trial.system_attrs.insert(key.text()?.into(), encoding::read_json(value)?);
            Ok(())
        })?;
        for trial in self.records.iter_mut().filter(|trial| trial.state == TrialState::Running) {
            let last_distribution = last_distributions.get(&trial.number).map(String::as_str);
            if !ownership::is_ours(trial, last_distribution) {
                trial.heartbeat = None;
            }
        }
        Ok(self.records)
    }

    fn load_states(&mut self) -> DbResult<()> {
        let tables = "trials LEFT JOIN trial_heartbeats USING (trial_id)";
        let times = "CAST(datetime_start AS TEXT), CAST(datetime_complete AS TEXT)";
        let columns = format!("state, {times}, {}", self.db.dialect().heartbeat_age);
        // A trial that was deleted since it was last seen has no row, and stays failed.
        self.records.iter_mut().for_each(|trial| trial.state = TrialState::Failed);
        self.each(tables, &columns, "trial_id", |trial, [state, started, finished, age]| {
            trial.state = encoding::read_state(state)?;
            trial.started = started.optional(encoding::read_time)?;
            trial.finished = finished.optional(encoding::read_time)?;
            // The database measures the heartbeat's age, so the workers' clocks need not agree.
            if let Some(seconds) = age.optional(SqlValue::float)? {
                let age = Duration::try_from_secs_f64(seconds).unwrap_or_default();
                trial.heartbeat = SystemTime::now().checked_sub(age);
            }
            Ok(())
        })
    }

    /// Calls `fill` with each row of `table` that belongs to one of the trials.
    fn each<const N: usize>(
        &mut self,
        table: &str,
        columns: &str,
        order: &str,
        mut fill: impl FnMut(&mut TrialRecord, &[SqlValue; N]) -> DbResult<()>,
    ) -> DbResult<()> {
        let listed = self.db.dialect().listed_ids;
        let sql = format!(
            "SELECT {columns}, trial_id FROM {table} WHERE trial_id IN {listed} ORDER BY {order}"
        );
        for row in self.db.run(&sql, &[Json::from(&self.ids[..]).to_string().into()])? {
            let Some((values, [id])) = row.split_first_chunk() else { continue };
            let Ok(index) = self.ids.binary_search(&id.int()?) else { continue };
            let trial = &mut self.records[index];
            fill(trial, values).map_err(|error| match error {
                DbError::Fatal(reason) => {
                    DbError::Fatal(format!("trial {}: {reason}", trial.number))
                }
                transient => transient,
            })?;
        }
        Ok(())
    }
}
