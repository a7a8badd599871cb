//! Our types as Optuna's columns store them.

use std::time::SystemTime;

use jiff::tz::Offset;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};

use super::connection::{DbError, DbResult, SqlValue};
use crate::{Direction, Distribution, FloatRange, IntRange, Json, Param, TrialState, Value};

pub(super) fn direction(direction: Direction) -> SqlValue {
    SqlValue::from(match direction {
        Direction::Minimize => "MINIMIZE",
        Direction::Maximize => "MAXIMIZE",
    })
}

pub(super) fn read_direction(value: &SqlValue) -> DbResult<Direction> {
    let mut all = [Direction::Minimize, Direction::Maximize].into_iter();
    all.find(|&each| direction(each) == *value).ok_or_else(|| value.is_not("a direction"))
}

pub(super) fn state(state: TrialState) -> SqlValue {
    SqlValue::from(match state {
        TrialState::Waiting => "WAITING",
        TrialState::Running => "RUNNING",
        TrialState::Complete => "COMPLETE",
        TrialState::Pruned | TrialState::Rejected => "PRUNED",
        TrialState::Failed | TrialState::Lost => "FAIL",
    })
}

/// A lost trial reads as failed, and a rejected one as pruned: an attribute tells them apart.
pub(super) fn read_state(value: &SqlValue) -> DbResult<TrialState> {
    use TrialState::{Complete, Failed, Pruned, Running, Waiting};
    let mut all = [Complete, Pruned, Running, Waiting, Failed].into_iter();
    all.find(|&each| state(each) == *value).ok_or_else(|| value.is_not("a trial's state"))
}

/// A float takes two columns, as not every database holds infinities and NaN.
pub(super) fn float(value: f64) -> [SqlValue; 2] {
    match value {
        f64::INFINITY => [SqlValue::Null, "INF_POS".into()],
        f64::NEG_INFINITY => [SqlValue::Null, "INF_NEG".into()],
        _ if value.is_nan() => [SqlValue::Null, "NAN".into()],
        _ => [SqlValue::Float(value), "FINITE".into()],
    }
}

pub(super) fn read_float(number: &SqlValue, kind: &SqlValue) -> DbResult<f64> {
    match kind.text()? {
        "FINITE" => number.float(),
        "INF_POS" => Ok(f64::INFINITY),
        "INF_NEG" => Ok(f64::NEG_INFINITY),
        "NAN" => Ok(f64::NAN),
        _ => Err(kind.is_not("a kind of float")),
    }
}

/// Times are UTC, with no zone written.
pub(super) fn time(time: SystemTime) -> DbResult<SqlValue> {
    let utc = Offset::UTC.to_datetime(Timestamp::try_from(time).map_err(DbError::fatal)?);
    Ok(format!("{} {:.6}", utc.date(), utc.time()).into())
}

pub(super) fn read_time(value: &SqlValue) -> DbResult<SystemTime> {
    let utc: civil::DateTime = value.text()?.parse().map_err(|_| value.is_not("a time"))?;
    Offset::UTC.to_timestamp(utc).map_err(DbError::fatal)?.try_into().map_err(DbError::fatal)
}

/// Python writes `NaN` and `Infinity`, which are not JSON. Such an attribute is kept as text.
pub(super) fn read_json(value: &SqlValue) -> DbResult<Json> {
    let text = value.text()?;
    Ok(serde_json::from_str(text).unwrap_or_else(|_| text.into()))
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "name", content = "attributes")]
enum Stored {
    #[serde(rename = "IntDistribution")]
    Int(IntRange),
    #[serde(rename = "FloatDistribution")]
    Float(FloatRange),
    #[serde(rename = "CategoricalDistribution")]
    Choice { choices: Vec<Value> },
}

pub(super) fn distribution(distribution: &Distribution) -> DbResult<SqlValue> {
    let stored = match distribution {
        Distribution::Int(range) => Stored::Int(*range),
        Distribution::Float(range) => Stored::Float(*range),
        Distribution::Choice(options) => Stored::Choice { choices: options.clone() },
    };
    Ok(serde_json::to_string(&stored).map_err(DbError::fatal)?.into())
}

pub(super) fn read_param(
    name: &SqlValue,
    raw: &SqlValue,
    distribution: &SqlValue,
) -> DbResult<Param> {
    let (name, raw) = (name.text()?, raw.float()?);
    let invalid = |problem| DbError::Fatal(format!("the parameter `{name}` {problem}"));
    let unreadable = |error| invalid(format!("is unreadable: {error}"));
    let distribution = match serde_json::from_str(distribution.text()?).map_err(unreadable)? {
        Stored::Int(range) => Distribution::Int(range),
        Stored::Float(range) => Distribution::Float(range),
        Stored::Choice { choices } => Distribution::Choice(choices),
    };
    // Optuna allows an option twice, and an enqueued number outside its range.
    let is_valid = match &distribution {
        Distribution::Choice(options) => (0.0..options.len() as f64).contains(&raw),
        range => range.check(name).map(|()| raw.is_finite()).map_err(DbError::fatal)?,
    };
    if !is_valid {
        return Err(invalid(format!("({distribution}) holds {raw}")));
    }
    Ok(Param { name: name.into(), distribution, raw })
}
