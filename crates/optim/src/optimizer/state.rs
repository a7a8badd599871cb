//! Saving and loading an optimizer's state by parameter name.

use std::collections::BTreeMap;

use gradkiln_backend::{Device, GradMode, State};
use serde::{Deserialize, Serialize};

use super::Optimizer;
use super::cohort::{Cohort, History, Member};
use crate::rules::LbfgsMemory;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Entry {
    rule: String,
    updates: u64,
}

impl Optimizer {
    /// A copy of what the optimizer has learnt, with the schedule's position.
    ///
    /// Settings are not part of it: the rate, groups and schedule stay as you build them.
    pub fn state(&self) -> Result<State> {
        let mut state = State::new();
        state.put("steps", &self.steps)?;
        state.put("reports", &self.reports)?;
        state.put("parameters", &self.entries(self.was_skipped()?))?;
        for Member { param, history } in self.cohorts.iter().flat_map(|cohort| &cohort.members) {
            for (slot, tensor) in history.slot_names.iter().zip(&history.slots) {
                // A GPU may have no room for a second copy.
                let tensor = tensor.f_to_device(Device::Cpu)?;
                state.put_tensor(format!("{}/{slot}", param.name()), &tensor)?;
            }
        }
        if self.evaluates_repeatedly() {
            state.put_part("lbfgs", &self.lbfgs_memory.state(&self.groups[0].params)?);
        }
        Ok(state)
    }

    /// Goes on from a [`state`](Self::state). Unless all of it fits, nothing changes.
    ///
    /// Parameters are found by name, so their order and grouping may differ.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let _no_grad = GradMode::set(false);
        let (steps, reports) = (state.get("steps")?, state.get("reports")?);
        let saved: BTreeMap<String, Entry> = state.get("parameters")?;
        compare(&saved, &self.entries(false))?;

        let mut histories = Vec::new();
        for cohort in &self.cohorts {
            for member in &cohort.members {
                histories.push(load_history(
                    cohort,
                    member,
                    saved[member.param.name()].updates,
                    state,
                )?);
            }
        }
        if self.evaluates_repeatedly() {
            self.lbfgs_memory =
                LbfgsMemory::from_state(&state.part("lbfgs"), &self.groups[0].params)?;
        }

        let members = self.cohorts.iter_mut().flat_map(|cohort| &mut cohort.members);
        members.zip(histories).for_each(|(member, history)| member.history = history);
        (self.steps, self.reports, self.doubt) = (steps, reports, None);
        Ok(())
    }

    fn entries(&self, was_skipped: bool) -> BTreeMap<String, Entry> {
        let entry = |rule: &String, updates| Entry { rule: rule.clone(), updates };
        if self.evaluates_repeatedly() {
            let rule = &self.settings.rule.name;
            return self
                .parameters()
                .map(|param| (param.name().to_owned(), entry(rule, self.steps)))
                .collect();
        }
        let members = self
            .cohorts
            .iter()
            .flat_map(|cohort| cohort.members.iter().map(move |member| (cohort, member)));
        members
            .map(|(cohort, member)| {
                let updates = member.history.settled_updates(was_skipped);
                (member.param.name().to_owned(), entry(&cohort.rule_name, updates))
            })
            .collect()
    }
}

fn compare(saved: &BTreeMap<String, Entry>, ours: &BTreeMap<String, Entry>) -> Result<()> {
    if let Some(name) = saved.keys().find(|name| !ours.contains_key(*name)) {
        return Err(Error::BadState(format!("it has `{name}`, which this optimizer lacks")));
    }
    ours.iter().try_for_each(|(name, entry)| match saved.get(name) {
        None => Err(Error::BadState(format!("it lacks `{name}`"))),
        Some(other) if are_other_rules(&other.rule, &entry.rule) => Err(Error::BadState(format!(
            "`{name}` was updated by {}, and is now by {}",
            other.rule, entry.rule
        ))),
        Some(_) => Ok(()),
    })
}

fn are_other_rules(saved: &str, ours: &str) -> bool {
    saved != ours && !saved.is_empty() && !ours.is_empty()
}

fn load_history(cohort: &Cohort, member: &Member, updates: u64, state: &State) -> Result<History> {
    if updates == 0 {
        return Ok(History::default());
    }
    let name = member.param.name();
    // Copying into new slots gives them the weight's device and layout.
    let mut history = History { updates, ..History::start(&*cohort.rule, member.param.tensor())? };
    let saved = state.part(name);
    for (slot, tensor) in history.slot_names.iter().zip(&mut history.slots) {
        match saved.tensors().get(*slot) {
            Some(found) if found.size() == tensor.size() => tensor.f_copy_(found)?,
            Some(found) => {
                return Err(Error::BadState(format!(
                    "`{slot}` of `{name}` has shape {:?}, not {:?}",
                    found.size(),
                    tensor.size()
                )));
            }
            None => {
                return Err(Error::BadState(format!(
                    "it lacks `{slot}` of `{name}`: the rule's options differ"
                )));
            }
        }
    }
    match saved.tensors().keys().find(|slot| !history.slot_names.contains(&slot.as_str())) {
        Some(slot) => {
            Err(Error::BadState(format!("it has `{slot}` of `{name}`: the rule's options differ")))
        }
        None => Ok(history),
    }
}
