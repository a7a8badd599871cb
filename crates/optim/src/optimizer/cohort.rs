//! Parameters that share a group and a rule, with their state.

use std::collections::BTreeMap;
use std::sync::Arc;

use gradkiln_backend::{Param, Tensor};

use crate::any_rule::{Kind, PerParameter, Target};
use crate::groups::Group;
use crate::{AnyRule, Error, Result, Tick};

pub(super) struct Cohort {
    /// The index of the group.
    pub(super) group: usize,
    pub(super) rule_name: String,
    pub(super) rule: Arc<dyn PerParameter>,
    /// A fallback's own scale, on top of the group's.
    pub(super) lr_scale: f64,
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub(super) param: Param,
    pub(super) history: History,
}

/// Empty until the first gradient, so that a frozen parameter costs no memory.
#[derive(Default)]
pub(super) struct History {
    pub(super) updates: u64,
    /// Whether `updates` counts one that a GPU may have skipped.
    pub(super) is_in_doubt: bool,
    pub(super) slot_names: Vec<&'static str>,
    pub(super) slots: Vec<Tensor>,
}

impl History {
    pub(super) fn start(rule: &dyn PerParameter, weight: &Tensor) -> Result<Self> {
        let (slot_names, slots) = rule.initial_state(weight)?.into_iter().unzip();
        Ok(Self { updates: 0, is_in_doubt: false, slot_names, slots })
    }

    /// The true count, once it is known whether the update in doubt was skipped.
    pub(super) fn settled_updates(&self, was_skipped: bool) -> u64 {
        self.updates - u64::from(self.is_in_doubt && was_skipped)
    }
}

impl Cohort {
    /// One cohort for a group, and a second for the parameters that go to its rule's fallback.
    pub(super) fn of_group(index: usize, group: &Group, rule: &AnyRule) -> Result<Vec<Self>> {
        let mut main = Self::new(index, rule, 1.0)?;
        let mut members = group
            .params
            .iter()
            .map(|param| Member { param: param.clone(), history: History::default() });
        let Some(fallback) = main.rule.fallback() else {
            main.members.extend(&mut members);
            return Ok(vec![main]);
        };
        let mut second = Self::new(index, &fallback.rule, fallback.lr_scale)?;
        (second.members, main.members) = members.partition(|member| {
            group.use_fallback || (fallback.is_needed)(&member.param.tensor().size())
        });
        Ok(vec![main, second])
    }

    fn new(group: usize, rule: &AnyRule, lr_scale: f64) -> Result<Self> {
        rule.check()?;
        let Kind::PerParameter(per_parameter) = &rule.kind else {
            return Err(Error::Lbfgs("cannot be the rule of just one group".into()));
        };
        Ok(Self {
            group,
            rule_name: rule.name.clone(),
            rule: per_parameter.clone(),
            lr_scale,
            members: Vec::new(),
        })
    }

    /// Updates the members that have a gradient, after passing it through `prepare`.
    pub(super) fn update(
        &mut self,
        tick: Tick,
        skip: Option<&Tensor>,
        prepare: impl Fn(Tensor) -> Result<Tensor>,
    ) -> Result<()> {
        // Members differ in their counts when some were skipped, and each count has its own factors.
        let mut by_count: BTreeMap<u64, Vec<Target>> = BTreeMap::new();
        for Member { param, history } in &mut self.members {
            let Some(grad) = param.grad() else { continue };
            if grad.is_sparse() {
                return Err(Error::Groups(format!(
                    "`{}` has a sparse gradient, and only dense ones are supported",
                    param.name()
                )));
            }
            if history.updates == 0 {
                *history = History::start(&*self.rule, param.tensor())?;
            }
            history.updates = history.updates.saturating_add(1);
            history.is_in_doubt = skip.is_some();
            let target =
                Target { weight: param.tensor(), grad: prepare(grad)?, state: &mut history.slots };
            by_count.entry(history.updates).or_default().push(target);
        }
        by_count.into_iter().try_for_each(|(count, mut targets)| {
            self.rule.update(&Tick { count, ..tick }, &mut targets, skip)
        })
    }
}
