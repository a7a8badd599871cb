//! Stores changes as rows.

use super::connection::{Connection, DbError, DbResult, SqlValue};
use super::{Change, Changes, encoding, heartbeat, ownership};
use crate::record::keys;
use crate::{Json, TrialState};

/// Writes `changes` to the trials with the row `ids`, and returns the ids of those it created.
pub(super) fn write(
    db: &mut dyn Connection,
    study: i64,
    ids: &[i64],
    changes: &Changes,
) -> DbResult<Vec<i64>> {
    let mut created = Vec::new();
    for &(number, ref change) in changes {
        if let Change::Create = change {
            let sql = "INSERT INTO trials (study_id, number, state) VALUES ($1, $2, 'WAITING') \
                       RETURNING trial_id";
            created.push(db.scalar(sql, &[study.into(), SqlValue::Int(number as i64)])?.int()?);
        }
        let id = ids.get(number).copied().unwrap_or_else(|| created[number - ids.len()]);
        Row { db, id }.write(change)?;
    }
    Ok(created)
}

struct Row<'a> {
    db: &'a mut dyn Connection,
    id: i64,
}

impl Row<'_> {
    fn write(&mut self, change: &Change) -> DbResult<()> {
        use TrialState::{Running, Waiting};
        match change {
            Change::Create => Ok(()),
            Change::Start(at) => {
                self.move_state(Waiting, Running, "datetime_start", encoding::time(*at)?)?;
                self.set_attr("trial_system_attributes", keys::STARTED, &ownership::mark(*at))?;
                heartbeat::beat(self.db, self.id)
            }
            Change::Requeue => {
                self.move_state(Running, Waiting, "datetime_start", SqlValue::Null)?;
                self.run("DELETE FROM trial_heartbeats WHERE trial_id = $1", [])
            }
            Change::Finish { state, values, at } => {
                self.move_state(Running, *state, "datetime_complete", encoding::time(*at)?)?;
                let sql = "INSERT INTO trial_values (trial_id, objective, value, value_type) \
                           VALUES ($1, $2, $3, $4)";
                values.iter().zip(0..).try_for_each(|(&value, objective)| {
                    let [number, kind] = encoding::float(value);
                    self.run(sql, [SqlValue::Int(objective), number, kind])
                })
            }
            Change::Param(param) => self.run(
                "INSERT INTO trial_params (trial_id, param_name, param_value, distribution_json) \
                 VALUES ($1, $2, $3, $4)",
                [
                    param.name().into(),
                    SqlValue::Float(param.raw),
                    encoding::distribution(&param.distribution)?,
                ],
            ),
            Change::Report { step, value } => {
                let [number, kind] = encoding::float(*value);
                self.run(
                    "INSERT INTO trial_intermediate_values \
                     (trial_id, step, intermediate_value, intermediate_value_type) \
                     VALUES ($1, $2, $3, $4) ON CONFLICT (trial_id, step) \
                     DO UPDATE SET intermediate_value = $3, intermediate_value_type = $4",
                    [step.cast_signed().into(), number, kind],
                )
            }
            Change::Attr(key, value) => self.set_attr("trial_user_attributes", key, value),
            Change::SystemAttr(key, value) => self.set_attr("trial_system_attributes", key, value),
        }
    }

    /// Optuna's workers change states without the study's lock, so one may have come first.
    fn move_state(
        &mut self,
        from: TrialState,
        to: TrialState,
        time_column: &str,
        time: SqlValue,
    ) -> DbResult<()> {
        let sql = format!(
            "UPDATE trials SET state = $3, {time_column} = $4 WHERE trial_id = $1 AND state = $2 \
             RETURNING trial_id"
        );
        let args = [self.id.into(), encoding::state(from), encoding::state(to), time];
        match self.db.scalar(&sql, &args)? {
            SqlValue::Null => Err(DbError::Busy("another worker changed the trial".into())),
            _ => Ok(()),
        }
    }

    fn set_attr(&mut self, table: &str, key: &str, value: &Json) -> DbResult<()> {
        let sql = format!(
            "INSERT INTO {table} (trial_id, key, value_json) VALUES ($1, $2, $3) \
             ON CONFLICT (trial_id, key) DO UPDATE SET value_json = $3"
        );
        self.run(&sql, [key.into(), value.to_string().into()])
    }

    /// Runs a statement whose first argument is the trial's id.
    fn run<const N: usize>(&mut self, sql: &str, rest: [SqlValue; N]) -> DbResult<()> {
        let args: Vec<_> = std::iter::once(self.id.into()).chain(rest).collect();
        self.db.run(sql, &args).map(drop)
    }
}
