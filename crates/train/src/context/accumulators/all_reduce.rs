//! Merging what all processes have logged.
//!
//! Only a process that has logged a metric knows its type, and one without examples has not. So
//! the first that knows a metric merges it, and a second round passes the results on.

use std::collections::BTreeMap;

use gradkiln_backend::State;
use gradkiln_backend::collectives::World;

use super::{Accumulators, Entry, Stage, Stat, bad_log};
use crate::Result;

impl Accumulators {
    /// The values of what all processes have logged. Each must call this, and gets the same bits.
    pub(crate) fn global_values(
        &self,
        world: &World,
        stage: Stage,
    ) -> Result<BTreeMap<String, f64>> {
        if world.size() == 1 { self.values(stage) } else { self.all_reduce(world)?.values(stage) }
    }

    /// As [`global_values`](Self::global_values), for the state.
    pub(crate) fn global_state(&self, world: &World) -> Result<State> {
        if world.size() == 1 { self.state() } else { self.all_reduce(world)?.state() }
    }

    pub(crate) fn all_reduce(&self, world: &World) -> Result<Self> {
        // One rank's part of the data may have no value, and nobody would read it.
        let mut own = self.state_with(|entry| match entry.stat {
            Stat::Restored(..) => entry.values(),
            _ => Ok(Vec::new()),
        })?;
        let live = || self.0.iter().filter(|entry| matches!(entry.stat, Stat::Metric(_)));
        own.put("live", &live().map(Entry::key).collect::<Vec<_>>())?;

        let (mut parts, mut owners) = (Vec::new(), BTreeMap::new());
        for (rank, state) in world.gather(&own)?.iter().enumerate() {
            parts.extend(Self::from_state(state)?.0);
            for key in state.get::<Vec<(String, String)>>("live")? {
                owners.entry(key).or_insert(rank);
            }
        }

        let mut merged = Self::default();
        if !owners.is_empty() {
            let owned = live().filter(|entry| owners.get(&entry.key()) == Some(&world.rank()));
            let owned = Self(owned.map(|entry| entry.merged_from(&parts)).collect::<Result<_>>()?);
            for state in world.gather(&owned.state()?)? {
                merged.0.extend(Self::from_state(&state)?.0);
            }
        }
        for Entry { name, suffix, stat } in parts {
            match stat {
                Stat::Mean(mean) => merged.mean(&name, &suffix)?.merge(&mean)?,
                // It is new only if it came from a checkpoint, and no process has logged it since.
                metric => _ = merged.get_or_insert(&name, &suffix, || metric),
            }
        }
        Ok(merged)
    }
}

impl Entry {
    /// This metric over every one of `parts` that has its name.
    fn merged_from(&self, parts: &[Entry]) -> Result<Self> {
        let clash = || bad_log(&self.name, "it is a metric on one rank, and a number on another");
        let Stat::Metric(running) = &self.stat else { return Err(clash()) };
        let states =
            parts.iter().filter(|part| part.key() == self.key()).map(|part| match &part.stat {
                Stat::Restored(state, _) => Ok(state),
                _ => Err(clash()),
            });
        let stat = Stat::Metric(running.with_states(&states.collect::<Result<Vec<_>>>()?)?);
        Ok(Self { name: self.name.clone(), suffix: self.suffix.clone(), stat })
    }
}
