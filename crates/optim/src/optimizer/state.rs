//! Saving and loading an optimizer's state by parameter name.

use std::collections::BTreeMap;

use gradkiln_backend::{Device, GradMode, Param, State};
use serde::{Deserialize, Serialize};

use super::Optimizer;
use super::subgroup::{ParamState, Subgroup};
use crate::lbfgs::Memory;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct Entry {
    rule: String,
    updates: u64,
}

impl Optimizer {
    /// A copy of the optimizer's state, with the schedule's position: PyTorch's `state_dict`.
    ///
    /// Settings are not part of it: the learning rate, groups and schedule stay as you build them.
    pub fn state(&self) -> Result<State> {
        let mut saved = State::new();
        saved.put("steps", &self.steps)?;
        saved.put("reports", &self.reports)?;
        saved.put("parameters", &self.entries(self.was_skipped()?))?;
        for (param, state) in self.subgroups.iter().flat_map(|subgroup| &subgroup.params) {
            for (slot, tensor) in state.slot_names.iter().zip(&state.slots) {
                // A GPU may have no room for a second copy.
                let tensor = tensor.f_to_device(Device::Cpu)?;
                saved.put_tensor(format!("{}/{slot}", param.name()), &tensor)?;
            }
        }
        if self.evaluates_repeatedly() {
            saved.put_part("lbfgs", &self.lbfgs_memory.state(&self.groups[0].params)?);
        }
        Ok(saved)
    }

    /// Resumes from a [`state`](Self::state). Unless all of it fits, nothing changes.
    ///
    /// Parameters are found by name, so their order and grouping may differ.
    pub fn load_state(&mut self, state: &State) -> Result<()> {
        let _no_grad = GradMode::set(false);
        let (steps, reports) = (state.get("steps")?, state.get("reports")?);
        let entries: BTreeMap<String, Entry> = state.get("parameters")?;
        compare(&entries, &self.entries(false)).map_err(Error::BadState)?;

        let mut loaded = Vec::new();
        for subgroup in &self.subgroups {
            for (param, _) in &subgroup.params {
                loaded.push(load_param(subgroup, param, entries[param.name()].updates, state)?);
            }
        }
        if self.evaluates_repeatedly() {
            self.lbfgs_memory = Memory::from_state(&state.part("lbfgs"), &self.groups[0].params)?;
        }

        let params = self.subgroups.iter_mut().flat_map(|subgroup| &mut subgroup.params);
        params.zip(loaded).for_each(|((_, state), loaded)| *state = loaded);
        (self.steps, self.reports, self.unread_skip) = (steps, reports, None);
        Ok(())
    }

    fn entries(&self, was_skipped: bool) -> BTreeMap<String, Entry> {
        let mut entries = BTreeMap::new();
        let mut add = |param: &Param, rule: &str, updates| {
            entries.insert(param.name().to_owned(), Entry { rule: rule.into(), updates });
        };
        if self.evaluates_repeatedly() {
            self.parameters().for_each(|param| add(param, &self.settings.rule.name, self.steps));
        }
        for subgroup in &self.subgroups {
            for (param, state) in &subgroup.params {
                add(param, &subgroup.rule_name, state.confirmed_updates(was_skipped));
            }
        }
        entries
    }
}

fn compare(saved: &BTreeMap<String, Entry>, ours: &BTreeMap<String, Entry>) -> Result<(), String> {
    if let Some(name) = saved.keys().find(|name| !ours.contains_key(*name)) {
        return Err(format!("it has `{name}`, which this optimizer lacks"));
    }
    for (name, Entry { rule: now, .. }) in ours {
        let before = &saved.get(name).ok_or_else(|| format!("it lacks `{name}`"))?.rule;
        if before != now && !before.is_empty() && !now.is_empty() {
            return Err(format!("`{name}` was updated by {before}, and is now by {now}"));
        }
    }
    Ok(())
}

fn load_param(subgroup: &Subgroup, param: &Param, updates: u64, all: &State) -> Result<ParamState> {
    if updates == 0 {
        return Ok(ParamState::default());
    }
    let (name, saved) = (param.name(), all.part(param.name()));
    let other_options = |verb: &str, slot: &str| {
        Error::BadState(format!("it {verb} `{slot}` of `{name}`: the optimizer's options differ"))
    };
    // Copying into new slots gives them the weight's device and layout.
    let mut state = ParamState { updates, ..ParamState::new(&*subgroup.rule, param.tensor())? };
    for (slot, tensor) in state.slot_names.iter().zip(&mut state.slots) {
        let found = saved.tensors().get(*slot).ok_or_else(|| other_options("lacks", slot))?;
        let (shape, expected) = (found.size(), tensor.size());
        if shape != expected {
            let problem = format!("`{slot}` of `{name}` has shape {shape:?}, not {expected:?}");
            return Err(Error::BadState(problem));
        }
        tensor.f_copy_(found)?;
    }
    match saved.tensors().keys().find(|slot| !state.slot_names.contains(&slot.as_str())) {
        Some(slot) => Err(other_options("has", slot)),
        None => Ok(state),
    }
}
