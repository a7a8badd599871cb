//! The state of everything that is logged over one step or one epoch.

mod merge;

use std::any::Any;
use std::collections::BTreeMap;

use gradkiln_backend::Float;
use gradkiln_backend::State;
use gradkiln_metrics::{self as metrics, Metric, Running, Value};
use serde::{Deserialize, Serialize};

use super::Stage;
use super::mean::Mean;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Ledger(Vec<Entry>);

struct Entry {
    name: String,
    /// Follows the name, and a collection's keys.
    suffix: String,
    tally: Tally,
}

enum Tally {
    Mean(Mean),
    Metric(Box<dyn AnyRunning>),
    /// A metric from a checkpoint or another process. Its type is not known until the task logs it again.
    Restored {
        state: State,
        values: Vec<(String, Float)>,
    },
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
    fn add_to(&self, ledger: &mut Ledger, name: &str, suffix: &str) -> Result<()>;
    /// The same metric, with the merged `states` in place of its own.
    fn of_states(&self, states: &[&State]) -> Result<Box<dyn AnyRunning>>;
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

    fn add_to(&self, ledger: &mut Ledger, name: &str, suffix: &str) -> Result<()> {
        Ok(ledger.running(name, suffix, self.metric())?.merge(self)?)
    }

    fn of_states(&self, states: &[&State]) -> Result<Box<dyn AnyRunning>> {
        let [mut whole, mut part] = [(); 2].map(|()| Running::new(self.metric().clone()));
        for state in states {
            part.load_state(state)?;
            whole.merge(&part)?;
        }
        Ok(Box::new(whole))
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if name.split('/').next() == Some("loss") {
        Err(refuse(name, "the fit logs the loss that `step` returns as `loss` or `loss/…`"))
    } else {
        Ok(())
    }
}

fn refuse(name: &str, reason: &str) -> Error {
    Error::BadLog { name: name.into(), reason: reason.into() }
}

impl Ledger {
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds a copy of what a step has logged to `other`, without waiting for the device.
    pub(crate) fn absorb(&mut self, other: &Self) -> Result<()> {
        other.0.iter().try_for_each(|Entry { name, suffix, tally }| match tally {
            Tally::Mean(mean) => self.mean(name, suffix)?.absorb(mean),
            Tally::Metric(running) => running.add_to(self, name, suffix),
            Tally::Restored { .. } => Err(refuse(name, "it is from a checkpoint, not from a step")),
        })
    }

    /// A copy that has absorbed `later`. It waits for the device.
    pub(super) fn followed_by(&self, later: &Self) -> Result<Self> {
        let mut both = Self::from_state(&self.state()?)?;
        both.absorb(later).map(|()| both)
    }

    /// Whether a logged number came from the host.
    pub(crate) fn has_host_numbers(&self) -> bool {
        self.0.iter().any(|entry| matches!(&entry.tally, Tally::Mean(mean) if mean.has_host_part()))
    }

    pub(super) fn mean(&mut self, name: &str, suffix: &str) -> Result<&mut Mean> {
        match self.tally(name, suffix, || Tally::Mean(Mean::default())) {
            Tally::Mean(mean) => Ok(mean),
            _ => Err(refuse(name, "it is already the name of a metric")),
        }
    }

    pub(super) fn running<M: Metric>(
        &mut self,
        name: &str,
        suffix: &str,
        metric: &M,
    ) -> Result<&mut Running<M>> {
        let tally =
            self.tally(name, suffix, || Tally::Metric(Box::new(Running::new(metric.clone()))));
        if let Tally::Restored { state, .. } = tally {
            let mut running = Running::new(metric.clone());
            running.load_state(state)?;
            *tally = Tally::Metric(Box::new(running));
        }
        let running = match tally {
            Tally::Metric(running) => (&mut **running as &mut dyn Any).downcast_mut::<Running<M>>(),
            _ => None,
        };
        running
            .filter(|running| running.metric().sharing_key() == metric.sharing_key())
            .ok_or_else(|| refuse(name, "it is already the name of a number or of another metric"))
    }

    fn tally(&mut self, name: &str, suffix: &str, new: impl FnOnce() -> Tally) -> &mut Tally {
        let index = self
            .0
            .iter()
            .position(|entry| entry.name == name && entry.suffix == suffix)
            .unwrap_or(self.0.len());
        if index == self.0.len() {
            self.0.push(Entry { name: name.into(), suffix: suffix.into(), tally: new() });
        }
        &mut self.0[index].tally
    }

    /// Every value under its full name. It waits for the device.
    pub(crate) fn values(&self, stage: Stage) -> Result<BTreeMap<String, f64>> {
        let mut values = BTreeMap::new();
        for entry in &self.0 {
            for (name, value) in entry.values()? {
                if values
                    .insert(format!("{}/{name}{}", stage.name(), entry.suffix), value)
                    .is_some()
                {
                    return Err(refuse(&name, "two values have that name"));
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
            match &entry.tally {
                Tally::Mean(tally) => mean = Some(tally.parts()?.map(Float)),
                Tally::Metric(running) => state.put_part(&index.to_string(), &running.state()?),
                Tally::Restored { state: restored, .. } => {
                    state.put_part(&index.to_string(), restored)
                }
            }
            let values =
                values(entry)?.into_iter().map(|(name, value)| (name, Float(value))).collect();
            saved.push(Saved {
                name: entry.name.clone(),
                suffix: entry.suffix.clone(),
                mean,
                values,
            });
        }
        state.put("entries", &saved)?;
        Ok(state)
    }

    pub(crate) fn from_state(state: &State) -> Result<Self> {
        let restore = |(index, Saved { name, suffix, mean, values }): (usize, Saved)| {
            let tally = match mean {
                Some(parts) => Tally::Mean(Mean::from_parts(parts.map(|part| part.0))),
                None => Tally::Restored { state: state.part(&index.to_string()), values },
            };
            Entry { name, suffix, tally }
        };
        Ok(Self(state.get::<Vec<Saved>>("entries")?.into_iter().enumerate().map(restore).collect()))
    }
}

impl Entry {
    fn values(&self) -> Result<Vec<(String, f64)>> {
        match &self.tally {
            Tally::Mean(mean) => {
                mean.parts().map(|[sum, weight]| vec![(self.name.clone(), sum / weight)])
            }
            Tally::Metric(running) => running.entries(&self.name),
            Tally::Restored { values, .. } => {
                Ok(values.iter().map(|(name, value)| (name.clone(), value.0)).collect())
            }
        }
    }
}
