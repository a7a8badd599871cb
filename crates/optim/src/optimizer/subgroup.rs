//! The parameters of one group that share an update rule, with their state.

use std::collections::BTreeMap;
use std::sync::Arc;

use gradkiln_backend::{Param, Tensor};

use crate::any_rule::{Kind, PerParameter, Target};
use crate::groups::Group;
use crate::{AnyRule, Error, Result, Tick};

pub(super) struct Subgroup {
    /// The index of the group.
    pub(super) group: usize,
    pub(super) rule_name: String,
    pub(super) rule: Arc<dyn PerParameter>,
    /// A fallback's own scale, on top of the group's.
    pub(super) lr_scale: f64,
    pub(super) params: Vec<(Param, ParamState)>,
}

/// Empty until the first gradient, so that a frozen parameter costs no memory.
#[derive(Default)]
pub(super) struct ParamState {
    pub(super) updates: u64,
    /// Whether `updates` counts one that a GPU may have skipped.
    pub(super) is_unconfirmed: bool,
    pub(super) slot_names: Vec<&'static str>,
    pub(super) slots: Vec<Tensor>,
}

impl ParamState {
    pub(super) fn new(rule: &dyn PerParameter, weight: &Tensor) -> Result<Self> {
        let (slot_names, slots) = rule.initial_state(weight)?.into_iter().unzip();
        Ok(Self { updates: 0, is_unconfirmed: false, slot_names, slots })
    }

    /// The true count, once it is known whether the latest update was skipped.
    pub(super) fn confirmed_updates(&self, was_skipped: bool) -> u64 {
        self.updates - u64::from(self.is_unconfirmed && was_skipped)
    }
}

impl Subgroup {
    /// One for the group, and a second for the parameters that go to a fallback.
    pub(super) fn of_group(index: usize, group: &Group, rule: &AnyRule) -> Result<Vec<Self>> {
        let mut main = Self::new(index, rule, 1.0)?;
        main.params.extend(group.params.iter().map(|param| (param.clone(), ParamState::default())));
        let Some(fallback) = main.rule.fallback() else { return Ok(vec![main]) };
        let mut second = Self::new(index, &fallback.rule, fallback.lr_scale)?;
        second.params.extend(main.params.extract_if(.., |(param, _)| {
            group.use_fallback || (fallback.is_needed)(&param.tensor().size())
        }));
        Ok(vec![main, second])
    }

    fn new(group: usize, rule: &AnyRule, lr_scale: f64) -> Result<Self> {
        rule.check()?;
        let AnyRule { name: rule_name, kind: Kind::PerParameter(rule), .. } = rule.clone() else {
            return Err(Error::Lbfgs("cannot be the optimizer of just one group".into()));
        };
        Ok(Self { group, rule_name, rule, lr_scale, params: Vec::new() })
    }

    /// Updates the parameters that have a gradient, after passing it through `prepare`.
    pub(super) fn update(
        &mut self,
        tick: Tick,
        skip: Option<&Tensor>,
        diagonals: &BTreeMap<String, Tensor>,
        prepare: impl Fn(Tensor) -> Result<Tensor>,
    ) -> Result<()> {
        // The counts differ when some parameters were skipped, and each has its own bias correction.
        let mut by_count: BTreeMap<u64, Vec<Target>> = BTreeMap::new();
        for (param, state) in &mut self.params {
            let Some(grad) = param.grad() else { continue };
            if grad.is_sparse() {
                let problem = "has a sparse gradient, and only dense ones are supported";
                return Err(Error::Groups(format!("`{}` {problem}", param.name())));
            }
            if state.updates == 0 {
                *state = ParamState::new(&*self.rule, param.tensor())?;
            }
            if self.rule.hessian_samples() > 0 {
                let advice = "needs second derivatives: call `backward_step`, or `estimate` on its `curvature`";
                let missing =
                    || Error::Groups(format!("the optimizer of `{}` {advice}", param.name()));
                state.slots[0].f_copy_(diagonals.get(param.name()).ok_or_else(missing)?)?;
            }
            state.updates = state.updates.saturating_add(1);
            state.is_unconfirmed = skip.is_some();
            let (weight, grad) = (param.tensor(), prepare(grad)?);
            let target = Target { weight, grad, state: &mut state.slots };
            by_count.entry(state.updates).or_default().push(target);
        }
        by_count.into_iter().try_for_each(|(count, mut targets)| {
            self.rule.update(&Tick { count, ..tick }, &mut targets, skip)
        })
    }
}
