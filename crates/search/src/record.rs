//! A trial as it is stored.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use crate::{Distribution, Json, Value};

/// The keys of a trial's system attributes. The first four mean the same to Optuna.
pub(crate) mod keys {
    pub(crate) const FIXED_PARAMS: &str = "fixed_params";
    pub(crate) const ORIGIN: &str = "failed_trial";
    pub(crate) const RETRY_HISTORY: &str = "retry_history";
    /// It is followed by the name.
    pub(crate) const CONSTRAINT: &str = "constraints:";
    pub(crate) const REJECTED: &str = "gradkiln:rejected";
    pub(crate) const REASON: &str = "fail_reason";
    pub(crate) const LOST: &str = "gradkiln:lost";
    /// When one of our workers last started the trial, or null if none has yet.
    pub(crate) const STARTED: &str = "gradkiln:started";
}

/// Whether a study minimizes or maximizes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Direction {
    /// Lower is better.
    #[default]
    Minimize,
    /// Higher is better.
    Maximize,
}

impl Direction {
    /// `value` on a scale where lower is better, and NaN is the worst.
    pub fn loss(self, value: f64) -> f64 {
        match self {
            _ if value.is_nan() => f64::INFINITY,
            Self::Minimize => value,
            Self::Maximize => -value,
        }
    }
}

/// The state of a trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum TrialState {
    /// Enqueued, given back, or to be retried: the next free worker takes it.
    #[default]
    Waiting,
    /// A worker has it.
    Running,
    /// Its objective returned a value.
    Complete,
    /// It was ended early, as unpromising.
    Pruned,
    /// Its objective returned an error or NaN, or panicked.
    Failed,
    /// Its worker died or stopped sending heartbeats. Optuna shows it as failed.
    Lost,
    /// It broke a constraint before any work, and so does not count. Optuna shows it as pruned.
    Rejected,
}

impl TrialState {
    /// Whether the trial will never change again.
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Waiting | Self::Running)
    }

    /// Whether the trial counts towards a study's total: it is complete or pruned.
    pub fn counts(self) -> bool {
        matches!(self, Self::Complete | Self::Pruned)
    }
}

/// One parameter of a trial.
#[derive(Debug, Clone, PartialEq)]
pub struct Param {
    pub(crate) name: String,
    pub(crate) distribution: Distribution,
    /// The number, or the index of the option.
    pub(crate) raw: f64,
}

impl Param {
    /// The name that the objective gave it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it was drawn from.
    pub fn distribution(&self) -> &Distribution {
        &self.distribution
    }

    /// What was drawn.
    pub fn value(&self) -> Value {
        match &self.distribution {
            Distribution::Int(_) => Value::Int(self.raw as i64),
            Distribution::Float(_) => Value::Float(self.raw),
            Distribution::Choice(options) => options[self.raw as usize].clone(),
        }
    }

    /// The value's position in its distribution, from 0 to 1, on the scale that is searched.
    pub fn position(&self) -> f64 {
        self.distribution.scale().position_of(self.raw)
    }
}

/// A trial as the study has stored it.
#[derive(Debug, Clone, Default)]
pub struct TrialRecord {
    /// Its number in the study, from 0.
    pub number: usize,
    /// Its state.
    pub state: TrialState,
    /// What the objective returned or, for a pruned trial, reported last. Never NaN.
    /// Of several objectives it is the first.
    pub value: Option<f64>,
    /// That value, or one for each objective.
    pub values: Vec<f64>,
    /// The parameters, in the order that the objective asked for them.
    pub params: Vec<Param>,
    /// The intermediate values, by step.
    pub reports: BTreeMap<u64, f64>,
    /// What the objective has stored with [`Trial::set_attr`](crate::Trial::set_attr).
    pub attrs: BTreeMap<String, Json>,
    /// When a worker last took it.
    pub started: Option<SystemTime>,
    /// When it finished.
    pub finished: Option<SystemTime>,
    pub(crate) system_attrs: BTreeMap<String, Json>,
    /// By this machine's clock. A trial that Optuna is running has none here.
    pub(crate) heartbeat: Option<SystemTime>,
}

impl TrialRecord {
    /// The value of the parameter `name`, if the trial has it.
    pub fn param(&self, name: &str) -> Option<Value> {
        self.find(name).map(Param::value)
    }

    /// For a retry, the number of its first attempt, and otherwise its own.
    pub fn origin(&self) -> usize {
        let origin = self.system_attrs.get(keys::ORIGIN).and_then(Json::as_u64);
        origin.map_or(self.number, |number| number as usize)
    }

    /// The name of each constraint that it has stated, and by how much it is broken. Up to 0 it holds.
    pub fn constraints(&self) -> Vec<(String, f64)> {
        // Optuna's `constraints_func` stores a list, and Python spells infinity as no JSON does.
        let listed =
            self.system_attrs.get("constraints").and_then(Json::as_array).into_iter().flatten();
        let named = self
            .system_attrs
            .iter()
            .filter_map(|(key, value)| Some((key.strip_prefix(keys::CONSTRAINT)?.into(), value)));
        let number = |value: &Json| {
            value.as_f64().unwrap_or(if value == "-Infinity" { f64::MIN } else { f64::MAX })
        };
        let all = listed.enumerate().map(|(index, value)| (index.to_string(), value)).chain(named);
        all.map(|(name, value)| (name, number(value))).collect()
    }

    /// Whether all of its constraints hold.
    pub fn is_feasible(&self) -> bool {
        self.violation() == 0.0
    }

    pub(crate) fn violation(&self) -> f64 {
        match self.system_attrs.is_empty() {
            true => 0.0,
            false => self.constraints().iter().fold(0.0, |sum, (_, excess)| sum + excess.max(0.0)),
        }
    }

    /// Why it failed, or was lost or rejected.
    pub fn reason(&self) -> Option<&str> {
        self.system_attrs.get(keys::REASON)?.as_str()
    }

    /// How long it ran.
    pub fn duration(&self) -> Option<Duration> {
        self.finished?.duration_since(self.started?).ok()
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Param> {
        self.params.iter().find(|param| param.name == name)
    }

    pub(crate) fn heartbeat_age(&self) -> Option<Duration> {
        self.heartbeat?.elapsed().ok()
    }

    /// The values that it was enqueued with.
    pub(crate) fn fixed_params(&self) -> Option<&serde_json::Map<String, Json>> {
        self.system_attrs.get(keys::FIXED_PARAMS)?.as_object()
    }

    /// The value of a complete trial, on a scale where lower is better.
    pub(crate) fn loss(&self, direction: Direction) -> Option<f64> {
        self.value.filter(|_| self.state == TrialState::Complete).map(|value| direction.loss(value))
    }

    /// As [`loss`](Self::loss), for each objective.
    pub(crate) fn losses(&self, directions: &[Direction]) -> Option<Vec<f64>> {
        let is_whole = self.state == TrialState::Complete && self.values.len() == directions.len();
        is_whole.then(|| {
            self.values
                .iter()
                .zip(directions)
                .map(|(&value, direction)| direction.loss(value))
                .collect()
        })
    }
}
