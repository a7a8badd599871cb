//! What only some update rules need: second derivatives, shared state, and other weights to keep.

use std::sync::Arc;

use gradkiln_backend::internal::{catch_panic, upcast_half};
use gradkiln_backend::{GradMode, Param, Tensor};

use super::Optimizer;
use crate::{Curvature, Result};

impl Optimizer {
    /// What estimates second derivatives for the next step, if that needs any, as AdaHessian's does.
    pub fn curvature(&self) -> Option<Curvature> {
        let needy = || self.subgroups.iter().filter(|it| it.rule.hessian_samples() > 0);
        let samples = needy().map(|it| it.rule.hessian_samples()).max()?;
        let params = needy().flat_map(|it| &it.params).map(|(param, _)| param);
        let params = params.filter(|param| param.is_trainable()).cloned().collect();
        Some(Curvature { params, samples, steps: self.steps, diagonals: self.diagonals.clone() })
    }

    /// The values to validate and to keep, for each parameter that is trained at other ones, as
    /// under Schedule-Free AdamW.
    pub fn averaged_weights(&self) -> Result<Vec<(&Param, Tensor)>> {
        let (_no_grad, mut averages) = (GradMode::set(false), Vec::new());
        for subgroup in &self.subgroups {
            let Some(rule) = subgroup.rule.whole() else { continue };
            for (param, state) in subgroup.params.iter().filter(|(_, state)| state.updates > 0) {
                let weight = upcast_half(param.tensor())?;
                let average = catch_panic(|| rule.averaged_weight(&weight, &state.slots))?;
                averages.extend(average.map(|average| (param, average)));
            }
        }
        Ok(averages)
    }

    /// Shows each rule all of its weights and their states, in whatever groups they are.
    pub(super) fn pool_states(&mut self) -> Result<()> {
        let mut by_rule = Vec::<(&Arc<_>, Vec<(Tensor, &mut [Tensor])>)>::new();
        for subgroup in self.subgroups.iter_mut().filter(|it| it.rule.whole().is_some()) {
            let started = subgroup.params.iter_mut().filter(|(_, state)| state.updates > 0);
            let states =
                started.map(|(param, state)| (param.tensor().detach(), &mut state.slots[..]));
            match by_rule.iter_mut().find(|(rule, _)| Arc::ptr_eq(rule, &subgroup.rule)) {
                Some((_, all)) => all.extend(states),
                None => by_rule.push((&subgroup.rule, states.collect())),
            }
        }
        for (rule, states) in by_rule.iter_mut().filter(|(_, states)| !states.is_empty()) {
            catch_panic(|| rule.whole().map(|rule| rule.pool(states)))?;
        }
        Ok(())
    }
}
