//! What the caller changes between steps: frozen parameters, learning rates and schedules.
//!
//! A checkpoint holds these changes, and a resumed fit makes them again. It also holds the learning
//! rates that the fit began with, so that it notices different ones.

use std::collections::{BTreeMap, BTreeSet};

use gradkiln_backend::{Float, Params, State};
use gradkiln_optim::{GroupSettings, Optimizer};
use serde::{Deserialize, Serialize};

use super::progress::Progress;
use crate::error::require;
use crate::{Optimizers, Result};

/// The number of past steps at which two schedules are compared.
const SAMPLES: u64 = 64;

pub(super) struct Adjustments {
    /// How this launch found its model and optimizers.
    initial: Adjustable,
    /// What the latest checkpoint has.
    saved: Adjustable,
    /// The optimizers whose schedule an earlier launch replaced.
    rescheduled: Vec<usize>,
}

#[derive(Default, PartialEq)]
struct Adjustable {
    is_trainable: BTreeMap<String, bool>,
    /// Each optimizer's learning rate, and how often its schedule has been set.
    optimizers: Vec<(f64, u64)>,
}

/// One optimizer's learning rates in a checkpoint.
#[derive(Serialize, Deserialize)]
struct LearningRates {
    initial_lr: f64,
    lr: f64,
    groups: BTreeMap<String, GroupSettings>,
    /// Some of the steps so far, each with its factor. `None` once the schedule has been replaced.
    schedule: Option<Vec<(u64, Float)>>,
    /// Whether the schedule had decayed and ended with the fit, so that more steps need another.
    has_run_out: bool,
}

impl Adjustable {
    fn of(params: &Params, optimizers: &Optimizers) -> Self {
        let optimizers = optimizers.iter().map(|it| (it.inner.base_lr(), it.inner.schedules_set()));
        let params = params.parameters().map(|param| (param.name().into(), param.is_trainable()));
        Self { is_trainable: params.collect(), optimizers: optimizers.collect() }
    }
}

impl Adjustments {
    pub(super) fn new(params: &Params, optimizers: &Optimizers) -> Self {
        let initial = Adjustable::of(params, optimizers);
        Self { initial, saved: Adjustable::default(), rescheduled: Vec::new() }
    }

    pub(super) fn mark_saved(&mut self, params: &Params, optimizers: &Optimizers) {
        self.saved = Adjustable::of(params, optimizers);
    }

    pub(super) fn are_saved(&self, params: &Params, optimizers: &Optimizers) -> bool {
        self.saved == Adjustable::of(params, optimizers)
    }

    /// A schedule is code, which no checkpoint can hold.
    pub(super) fn check_schedules_are_set(&self, optimizers: &Optimizers) -> Result<()> {
        let mut replaced = optimizers.iter().filter(|it| self.rescheduled.contains(&it.index));
        require(
            replaced.all(|optimizer| optimizer.inner.schedules_set() > 0),
            "the schedule was replaced before this checkpoint: call `set_schedule` again before the next step",
        )
    }

    pub(super) fn save(
        &self,
        state: &mut State,
        params: &Params,
        optimizers: &Optimizers,
        progress: &Progress,
    ) -> Result<()> {
        let mut rates = Vec::new();
        for (named, &(initial_lr, schedules_set)) in optimizers.iter().zip(&self.initial.optimizers)
        {
            let optimizer = &*named.inner;
            let is_replaced = optimizer.schedules_set() > schedules_set
                || self.rescheduled.contains(&named.index);
            let schedule = (!is_replaced).then(|| past_factors(optimizer));
            let has_run_out = progress.steps == progress.last_step
                && schedule.as_ref().is_some_and(|past| has_run_out(optimizer, past));
            let (lr, groups) = (optimizer.base_lr(), optimizer.group_settings());
            rates.push(LearningRates { initial_lr, lr, groups, schedule, has_run_out });
        }
        state.put("rates", &rates)?;

        let mut changed = Adjustable::of(params, optimizers).is_trainable;
        changed.retain(|name, now| self.initial.is_trainable.get(name) != Some(now));
        Ok(state.put("trainable", &changed)?)
    }

    /// The optimizers must have their saved states. Returns any warnings.
    pub(super) fn load(
        &mut self,
        state: &State,
        params: &Params,
        optimizers: &mut Optimizers,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let rates: Vec<LearningRates> = state.get("rates")?;
        for (optimizer, saved) in optimizers.iter_mut().zip(rates) {
            saved.check_settings(optimizer.inner)?;
            warnings.extend(saved.check_schedule(optimizer.inner)?);
            if saved.lr != optimizer.inner.base_lr() {
                optimizer.inner.set_lr(saved.lr)?;
            }
            if saved.schedule.is_none() {
                self.rescheduled.push(optimizer.index);
            }
        }
        for (name, is_trainable) in state.get::<BTreeMap<String, bool>>("trainable")? {
            if let Some(param) = params.get(&name) {
                param.set_trainable(is_trainable)?;
            }
        }
        Ok(warnings)
    }
}

impl LearningRates {
    /// Refuses a different learning rate or weight decay.
    fn check_settings(&self, optimizer: &Optimizer) -> Result<()> {
        let (before, now) = (self.initial_lr, optimizer.base_lr());
        require(
            is_close(before, now) || is_close(self.lr, now),
            format!(
                "the learning rate was {before}, and is now {now}: to change it, call `set_lr` on the resumed fit's optimizer"
            ),
        )?;
        for (name, now) in optimizer.group_settings() {
            let Some(before) = self.groups.get(&name) else { continue };
            require(
                is_close(before.lr.unwrap_or(-1.0), now.lr.unwrap_or(-1.0))
                    && is_close(before.lr_scale, now.lr_scale)
                    && is_close(before.weight_decay, now.weight_decay),
                format!(
                    "the learning rate or weight decay of `{name}` has changed from {before:?} to {now:?}"
                ),
            )?;
        }
        Ok(())
    }

    /// Refuses a schedule with different past factors, or warns of it if the old one had run out.
    fn check_schedule(&self, optimizer: &Optimizer) -> Result<Option<String>> {
        for &(step, Float(before)) in self.schedule.iter().flatten() {
            let now = optimizer.factor_at(step);
            if is_close(before, now) {
                continue;
            }
            require(
                self.has_run_out,
                format!(
                    "the schedule's factor after {step} steps was {before}, and is now {now}: to change the schedule, call `set_schedule` on the resumed fit's optimizer"
                ),
            )?;
            let step = optimizer.steps();
            return Ok(Some(format!(
                "the schedule had ended, so the fit goes on at step {step} of the new one"
            )));
        }
        Ok(None)
    }
}

fn past_factors(optimizer: &Optimizer) -> Vec<(u64, Float)> {
    let Some(last) = optimizer.steps().checked_sub(1) else { return Vec::new() };
    let step_of = |sample| (u128::from(last) * u128::from(sample) / u128::from(SAMPLES)) as u64;
    let steps: BTreeSet<_> = (0..=SAMPLES).map(step_of).collect();
    steps.into_iter().map(|step| (step, Float(optimizer.factor_at(step)))).collect()
}

fn has_run_out(optimizer: &Optimizer, past: &[(u64, Float)]) -> bool {
    let next = optimizer.factor_at(optimizer.steps());
    past.iter().any(|(_, factor)| factor.0 > next)
        && next == optimizer.factor_at(optimizer.steps() + 1)
}

/// Another machine's `cos` or `pow` may differ in the last bit.
fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs()) + 1e-15 || (a.is_nan() && b.is_nan())
}
