//! How Optuna spells our types in its columns.

use std::time::SystemTime;

use jiff::tz::Offset;
use jiff::{Timestamp, civil};
use serde::{Deserialize, Serialize};

use super::connection::{Cell, Fault};
use crate::{Direction, Distribution, FloatRange, IntRange, Json, Param, TrialState, Value};

pub(super) fn direction(direction: Direction) -> Cell {
    Cell::from(match direction {
        Direction::Minimize => "MINIMIZE",
        Direction::Maximize => "MAXIMIZE",
    })
}

pub(super) fn read_direction(cell: &Cell) -> Result<Direction, Fault> {
    let mut all = [Direction::Minimize, Direction::Maximize].into_iter();
    all.find(|&each| direction(each) == *cell).ok_or_else(|| cell.is_not("a direction"))
}

pub(super) fn state(state: TrialState) -> Cell {
    Cell::from(match state {
        TrialState::Waiting => "WAITING",
        TrialState::Running => "RUNNING",
        TrialState::Complete => "COMPLETE",
        TrialState::Pruned => "PRUNED",
        TrialState::Failed | TrialState::Lost => "FAIL",
    })
}

/// A lost trial reads as failed: an attribute tells them apart.
pub(super) fn read_state(cell: &Cell) -> Result<TrialState, Fault> {
    use TrialState::{Complete, Failed, Pruned, Running, Waiting};
    let mut all = [Complete, Pruned, Running, Waiting, Failed].into_iter();
    all.find(|&each| state(each) == *cell).ok_or_else(|| cell.is_not("a trial's state"))
}

/// A float takes two columns, as not every database holds infinities and NaN.
pub(super) fn float(value: f64) -> [Cell; 2] {
    match value {
        f64::INFINITY => [Cell::Null, "INF_POS".into()],
        f64::NEG_INFINITY => [Cell::Null, "INF_NEG".into()],
        _ if value.is_nan() => [Cell::Null, "NAN".into()],
        _ => [Cell::Float(value), "FINITE".into()],
    }
}

pub(super) fn read_float(number: &Cell, kind: &Cell) -> Result<f64, Fault> {
    match kind.text()? {
        "FINITE" => number.float(),
        "INF_POS" => Ok(f64::INFINITY),
        "INF_NEG" => Ok(f64::NEG_INFINITY),
        "NAN" => Ok(f64::NAN),
        _ => Err(kind.is_not("a kind of float")),
    }
}

/// Times are UTC, with no zone written.
pub(super) fn time(time: SystemTime) -> Result<Cell, Fault> {
    let utc = Offset::UTC.to_datetime(Timestamp::try_from(time).map_err(Fault::fatal)?);
    Ok(format!("{} {:.6}", utc.date(), utc.time()).into())
}

pub(super) fn read_time(cell: &Cell) -> Result<SystemTime, Fault> {
    let utc: civil::DateTime = cell.text()?.parse().map_err(|_| cell.is_not("a time"))?;
    Offset::UTC.to_timestamp(utc).map_err(Fault::fatal)?.try_into().map_err(Fault::fatal)
}

/// Python writes `NaN` and `Infinity`, which are not JSON. Such an attribute is kept as text.
pub(super) fn read_json(cell: &Cell) -> Result<Json, Fault> {
    let text = cell.text()?;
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

pub(super) fn distribution(distribution: &Distribution) -> Result<Cell, Fault> {
    let stored = match distribution {
        Distribution::Int(range) => Stored::Int(*range),
        Distribution::Float(range) => Stored::Float(*range),
        Distribution::Choice(options) => Stored::Choice { choices: options.clone() },
    };
    Ok(serde_json::to_string(&stored).map_err(Fault::fatal)?.into())
}

pub(super) fn read_param(name: &Cell, raw: &Cell, distribution: &Cell) -> Result<Param, Fault> {
    let (name, raw) = (name.text()?, raw.float()?);
    let unreadable = |error| Fault::Fatal(format!("the parameter `{name}` is unreadable: {error}"));
    let distribution = match serde_json::from_str(distribution.text()?).map_err(unreadable)? {
        Stored::Int(range) => Distribution::Int(range),
        Stored::Float(range) => Distribution::Float(range),
        Stored::Choice { choices } => Distribution::Choice(choices),
    };
    // Optuna allows an option twice, and an enqueued number outside its range.
    let is_sound = match &distribution {
        Distribution::Choice(options) => (0.0..options.len() as f64).contains(&raw),
        range => range.check(name).map(|()| raw.is_finite()).map_err(Fault::fatal)?,
    };
    if !is_sound {
        return Err(Fault::Fatal(format!("the parameter `{name}` ({distribution}) holds {raw}")));
    }
    Ok(Param { name: name.into(), distribution, raw })
}
