//! The state of everything that is logged over one step or one epoch.

mod all_reduce;

use std::any::Any;
use std::collections::BTreeMap;

use gradkiln_backend::{Float, State};
use gradkiln_metrics::{self as metrics, Metric, Running, Value};
use serde::{Deserialize, Serialize};

use super::Stage;
use super::mean::Mean;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Accumulators(Vec<Entry>);

struct Entry {
    name: String,
    /// Follows the name, and a collection's keys.
    suffix: String,
    stat: Stat,
}

/// A statistic, which batches add to.
enum Stat {
    Mean(Mean),
    Metric(Box<dyn AnyRunning>),
    /// A metric's state and values, from a checkpoint or another process. Its type is not known
    /// until the task logs it again.
    Restored(State, Vec<(String, Float)>),
}

/// An entry in a checkpoint. A metric's state is stored beside it.
#[derive(Serialize, Deserialize)]
struct Saved {
    name: String,
    suffix: String,
    mean: Option<[Float; 2]>,
    values: Vec<(String, Float)>,
}

trait AnyRunning: Any {
    fn entries(&self, name: &str) -> Result<Vec<(String, f64)>>;
    fn state(&self) -> Result<State>;
    fn add_to(&self, target: &mut Accumulators, name: &str, suffix: &str) -> Result<()>;
    /// The same metric, with the merged `states` in place of its own.
    fn with_states(&self, states: &[&State]) -> Result<Box<dyn AnyRunning>>;
}

impl<M: Metric> AnyRunning for Running<M> {
    fn entries(&self, name: &str) -> Result<Vec<(String, f64)>> {
        match self.compute() {
            Err(metrics::Error::NoData) => Ok(Vec::new()),
            value => Ok(value?.entries(name)),
        }
    }

    fn state(&self) -> Result<State> {
        Ok(Running::state(self)?)
    }

    fn add_to(&self, target: &mut Accumulators, name: &str, suffix: &str) -> Result<()> {
        Ok(target.running(name, suffix, self.metric())?.merge(self)?)
    }

    fn with_states(&self, states: &[&State]) -> Result<Box<dyn AnyRunning>> {
        let [mut whole, mut part] = [(); 2].map(|()| Running::new(self.metric().clone()));
        for state in states {
            part.load_state(state)?;
            whole.merge(&part)?;
        }
        Ok(Box::new(whole))
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let reason = "the fit logs the loss that `step` returns as `loss` or `loss/…`";
    if name.split('/').next() == Some("loss") { Err(bad_log(name, reason)) } else { Ok(()) }
}

fn bad_log(name: &str, reason: &str) -> Error {
    Error::BadLog { name: name.into(), reason: reason.into() }
}

impl Accumulators {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds a copy of `other`, which a step has logged, without waiting for the device.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        other.0.iter().try_for_each(|Entry { name, suffix, stat }| match stat {
            Stat::Mean(mean) => self.mean(name, suffix)?.merge(mean),
            Stat::Metric(running) => running.add_to(self, name, suffix),
            Stat::Restored(..) => Err(bad_log(name, "it is from a checkpoint, not from a step")),
        })
    }

    /// A copy that has merged in `later`. It waits for the device.
    pub(super) fn followed_by(&self, later: &Self) -> Result<Self> {
        let mut both = Self::from_state(&self.state()?)?;
        both.merge(later).map(|()| both)
    }

    /// Whether a logged number came from the host.
    pub(crate) fn has_host_numbers(&self) -> bool {
        self.0.iter().any(|entry| matches!(&entry.stat, Stat::Mean(mean) if mean.has_host_part()))
    }

    pub(super) fn mean(&mut self, name: &str, suffix: &str) -> Result<&mut Mean> {
        match self.get_or_insert(name, suffix, || Stat::Mean(Mean::default())) {
            Stat::Mean(mean) => Ok(mean),
            _ => Err(bad_log(name, "it is already the name of a metric")),
        }
    }

    pub(super) fn running<M: Metric>(
        &mut self,
        name: &str,
        suffix: &str,
        metric: &M,
    ) -> Result<&mut Running<M>> {
        let stat = self
            .get_or_insert(name, suffix, || Stat::Metric(Box::new(Running::new(metric.clone()))));
        if let Stat::Restored(state, _) = stat {
            let mut running = Running::new(metric.clone());
            running.load_state(state)?;
            *stat = Stat::Metric(Box::new(running));
        }
        let running = match stat {
            Stat::Metric(running) => (&mut **running as &mut dyn Any).downcast_mut::<Running<M>>(),
            _ => None,
        };
        running
            .filter(|running| running.metric().sharing_key() == metric.sharing_key())
            .ok_or_else(|| bad_log(name, "it is already the name of a number or of another metric"))
    }

    fn get_or_insert(&mut self, name: &str, suffix: &str, new: impl FnOnce() -> Stat) -> &mut Stat {
        let found = self.0.iter().position(|entry| entry.name == name && entry.suffix == suffix);
        let index = found.unwrap_or_else(|| {
            self.0.push(Entry { name: name.into(), suffix: suffix.into(), stat: new() });
            self.0.len() - 1
        });
        &mut self.0[index].stat
    }

    /// Every value under its full name. It waits for the device.
    pub(crate) fn values(&self, stage: Stage) -> Result<BTreeMap<String, f64>> {
        let mut values = BTreeMap::new();
        for entry in &self.0 {
            for (name, value) in entry.values()? {
                let full_name = format!("{}/{name}{}", stage.name(), entry.suffix);
                if values.insert(full_name, value).is_some() {
                    return Err(bad_log(&name, "two values have that name"));
                }
            }
        }
        Ok(values)
    }

    fn state(&self) -> Result<State> {
        self.state_with(Entry::values)
    }

    fn state_with(&self, values: impl Fn(&Entry) -> Result<Vec<(String, f64)>>) -> Result<State> {
        let (mut state, mut saved) = (State::new(), Vec::new());
        for (index, entry) in self.0.iter().enumerate() {
            let mut mean = None;
            match &entry.stat {
                Stat::Mean(sum) => mean = Some(sum.parts()?.map(Float)),
                Stat::Metric(running) => state.put_part(&index.to_string(), &running.state()?),
                Stat::Restored(restored, _) => state.put_part(&index.to_string(), restored),
            }
            let values =
                values(entry)?.into_iter().map(|(name, value)| (name, Float(value))).collect();
            let (name, suffix) = entry.key();
            saved.push(Saved { name, suffix, mean, values });
        }
        state.put("entries", &saved)?;
        Ok(state)
    }

    pub(crate) fn from_state(state: &State) -> Result<Self> {
        let restore = |(index, Saved { name, suffix, mean, values }): (usize, Saved)| {
            let stat = match mean {
                Some(parts) => Stat::Mean(Mean::from_parts(parts.map(|part| part.0))),
                None => Stat::Restored(state.part(&index.to_string()), values),
            };
            Entry { name, suffix, stat }
        };
        Ok(Self(state.get::<Vec<Saved>>("entries")?.into_iter().enumerate().map(restore).collect()))
    }
}

impl Entry {
    fn key(&self) -> (String, String) {
        (self.name.clone(), self.suffix.clone())
    }

    fn values(&self) -> Result<Vec<(String, f64)>> {
        match &self.stat {
            Stat::Mean(mean) => {
                mean.parts().map(|[sum, weight]| vec![(self.name.clone(), sum / weight)])
            }
            Stat::Metric(running) => running.entries(&self.name),
            Stat::Restored(_, values) => {
                Ok(values.iter().map(|(name, value)| (name.clone(), value.0)).collect())
            }
        }
    }
}
