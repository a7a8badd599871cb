//! One ledger from those of all processes.
//!
//! Only a process that has logged a metric knows its type, and one without examples has not. So
//! the first that knows a metric merges it, and a second round passes the results on.

use std::collections::BTreeMap;

use gradkiln_backend::State;
use gradkiln_backend::collectives::World;

use super::{Entry, Ledger, Stage, Tally, refuse};
use crate::Result;

type Key = (String, String);

impl Entry {
    fn key(&self) -> Key {
        (self.name.clone(), self.suffix.clone())
    }

    fn is_live_metric(&self) -> bool {
        matches!(self.tally, Tally::Metric(_))
    }
}

impl Ledger {
    /// The values of what all processes have logged. Each must call this, and gets the same bits.
    pub(crate) fn joint_values(
        &self,
        world: &World,
        stage: Stage,
    ) -> Result<BTreeMap<String, f64>> {
        if world.size() == 1 { self.values(stage) } else { self.merged(world)?.values(stage) }
    }

    /// As [`joint_values`](Self::joint_values), for the state.
    pub(crate) fn joint_state(&self, world: &World) -> Result<State> {
        if world.size() == 1 { self.state() } else { self.merged(world)?.state() }
    }

    pub(crate) fn merged(&self, world: &World) -> Result<Self> {
        // A share of the data may have no value, and nobody would read it.
        let mut own = self.state_with(|entry| match entry.tally {
            Tally::Restored { .. } => entry.values(),
            _ => Ok(Vec::new()),
        })?;
        let live = || self.0.iter().filter(|entry| entry.is_live_metric());
        own.put("live", &live().map(Entry::key).collect::<Vec<_>>())?;

        let (mut parts, mut owners) = (Vec::new(), BTreeMap::new());
        for (rank, state) in world.gather(&own)?.iter().enumerate() {
            parts.extend(Self::from_state(state)?.0);
            for key in state.get::<Vec<Key>>("live")? {
                owners.entry(key).or_insert(rank);
            }
        }

        let mut whole = Self::default();
        if !owners.is_empty() {
            let owned = live().filter(|entry| owners.get(&entry.key()) == Some(&world.rank()));
            let owned = Self(owned.map(|entry| entry.of_all(&parts)).collect::<Result<_>>()?);
            for state in world.gather(&owned.state()?)? {
                whole.0.extend(Self::from_state(&state)?.0);
            }
        }
        for Entry { name, suffix, tally } in parts {
            match tally {
                Tally::Mean(mean) => whole.mean(&name, &suffix)?.absorb(&mean)?,
                // It is new only if it came from a checkpoint, and no process has logged it since.
                metric => _ = whole.tally(&name, &suffix, || metric),
            }
        }
        Ok(whole)
    }
}

impl Entry {
    /// This metric over every one of `parts` that has its name.
    fn of_all(&self, parts: &[Entry]) -> Result<Self> {
        let clash = || refuse(&self.name, "it is a metric on one rank, and a number on another");
        let Tally::Metric(running) = &self.tally else { return Err(clash()) };
        let states =
            parts.iter().filter(|part| part.key() == self.key()).map(|part| match &part.tally {
                Tally::Restored { state, .. } => Ok(state),
                _ => Err(clash()),
            });
        let tally = Tally::Metric(running.of_states(&states.collect::<Result<Vec<_>>>()?)?);
        Ok(Self { name: self.name.clone(), suffix: self.suffix.clone(), tally })
    }
}
