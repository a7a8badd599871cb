//! What the caller changes between steps: frozen parameters, learning rates and schedules.
//!
//! A checkpoint holds these changes, and a resumed fit makes them again. It also holds the rates that
//! the fit began with, so that other ones are noticed.

use std::collections::BTreeMap;

use gradkiln_backend::{Float, State};
use gradkiln_optim::{GroupRates, Optimizer};
use serde::{Deserialize, Serialize};

use super::Fit;
use crate::error::require;
use crate::{Result, Task};

/// The number of past steps at which two schedules are compared.
const SAMPLES: u64 = 64;

/// How this launch found its model and optimizers.
#[derive(Default)]
pub(super) struct Baseline {
    trainable: BTreeMap<String, bool>,
    /// Each optimizer's learning rate, and how often its schedule had been set.
    optimizers: Vec<(f64, u64)>,
    /// The optimizers whose schedule an earlier launch replaced.
    rescheduled: Vec<usize>,
    /// What the latest checkpoint has.
    saved: Adjustments,
}

#[derive(Default, PartialEq)]
struct Adjustments {
    /// The parameters that have been frozen or unfrozen.
    trainable: BTreeMap<String, bool>,
    optimizers: Vec<(f64, u64)>,
}

/// One optimizer's rates in a checkpoint.
#[derive(Serialize, Deserialize)]
struct Rates {
    initial_lr: f64,
    lr: f64,
    groups: BTreeMap<String, GroupRates>,
    /// Some of the steps so far, each with its factor. `None` once the schedule has been replaced.
    schedule: Option<Vec<(u64, Float)>>,
    /// Whether the schedule had come down and ended with the fit, so that more steps need another.
    has_run_out: bool,
}

impl<T: Task> Fit<'_, T> {
    pub(super) fn record_baseline(&mut self) {
        let parameters = self.task.params().parameters();
        self.baseline.trainable =
            parameters.map(|param| (param.name().to_owned(), param.is_trainable())).collect();
        self.baseline.optimizers = self.adjustments().optimizers;
    }

    fn adjustments(&self) -> Adjustments {
        let now = self.task.params().parameters().map(|param| (param.name(), param.is_trainable()));
        let changed = now.filter(|(name, now)| self.baseline.trainable.get(*name) != Some(now));
        let optimizers =
            self.optimizers.0.iter().map(|(_, one)| (one.base_lr(), one.schedules_set()));
        Adjustments {
            trainable: changed.map(|(name, now)| (name.to_owned(), now)).collect(),
            optimizers: optimizers.collect(),
        }
    }

    /// An epoch's checkpoint is written before the caller sees that epoch, which a resumed fit does
    /// not show again. So it is written once more, with what the caller then changed.
    pub(super) fn save_adjustments(&mut self) -> Result<()> {
        if self.is_saved && self.adjustments() != self.baseline.saved {
            self.is_saved = false;
            self.save_checkpoint()?;
        }
        Ok(())
    }

    pub(super) fn mark_saved(&mut self) {
        (self.is_saved, self.baseline.saved) = (true, self.adjustments());
    }

    /// A schedule is code, which no checkpoint can hold.
    pub(super) fn check_schedules_are_set(&self) -> Result<()> {
        let is_set = |&index: &usize| self.optimizers.0[index].1.schedules_set() > 0;
        require(
            self.baseline.rescheduled.iter().all(is_set),
            "the schedule was replaced before this checkpoint: call `set_schedule` again before the next step",
        )
    }

    pub(super) fn put_adjustments(&self, state: &mut State) -> Result<()> {
        let is_at_limit = self.progress.steps == self.settings.total_steps(self.train.batches());
        let rates = self.optimizers.0.iter().enumerate().map(|(index, (_, optimizer))| {
            let (initial_lr, schedules_set) = self.baseline.optimizers[index];
            let is_replaced = optimizer.schedules_set() > schedules_set
                || self.baseline.rescheduled.contains(&index);
            let schedule = (!is_replaced).then(|| past_factors(optimizer));
            let has_run_out =
                is_at_limit && schedule.as_ref().is_some_and(|past| has_run_out(optimizer, past));
            Rates {
                initial_lr,
                lr: optimizer.base_lr(),
                groups: optimizer.group_rates(),
                schedule,
                has_run_out,
            }
        });
        state.put("rates", &Vec::from_iter(rates))?;
        Ok(state.put("trainable", &self.adjustments().trainable)?)
    }

    /// The optimizers must have their saved states. Returns any warnings.
    pub(super) fn restore_adjustments(&mut self, state: &State) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let optimizers = self.optimizers.0.iter_mut().map(|named| &mut *named.1);
        for (index, (optimizer, saved)) in
            optimizers.zip(state.get::<Vec<Rates>>("rates")?).enumerate()
        {
            warnings.extend(saved.compare(optimizer)?);
            if saved.lr != optimizer.base_lr() {
                optimizer.set_lr(saved.lr)?;
            }
            self.baseline.rescheduled.extend(saved.schedule.is_none().then_some(index));
        }
        for (name, is_trainable) in state.get::<BTreeMap<String, bool>>("trainable")? {
            if let Some(param) = self.task.params().get(&name) {
                param.set_trainable(is_trainable)?;
            }
        }
        Ok(warnings)
    }
}

impl Rates {
    /// Refuses other rates, and returns a warning for a schedule that may differ.
    fn compare(&self, optimizer: &Optimizer) -> Result<Option<String>> {
        let (before, now) = (self.initial_lr, optimizer.base_lr());
        require(
            is_close(before, now) || is_close(self.lr, now),
            format!(
                "the learning rate was {before}, and is now {now}: to change it, call `set_lr` on the resumed fit's optimizer"
            ),
        )?;
        for (name, now) in optimizer.group_rates() {
            let numbers =
                |rates: &GroupRates| [rates.lr.unwrap_or(-1.0), rates.lr_scale, rates.weight_decay];
            if let Some(before) = self.groups.get(&name) {
                require(
                    numbers(before)
                        .into_iter()
                        .zip(numbers(&now))
                        .all(|(before, now)| is_close(before, now)),
                    format!(
                        "the learning rate or weight decay of `{name}` has changed from {before:?} to {now:?}"
                    ),
                )?;
            }
        }

        let mut factors = self
            .schedule
            .iter()
            .flatten()
            .map(|&(step, before)| (step, before.0, optimizer.factor_at(step)));
        let Some((step, before, now)) = factors.find(|&(_, before, now)| !is_close(before, now))
        else {
            return Ok(None);
        };
        require(
            self.has_run_out,
            format!(
                "the schedule's factor after {step} steps was {before}, and is now {now}: to change the schedule, call `set_schedule` on the resumed fit's optimizer"
            ),
        )?;
        Ok(Some(format!(
            "the schedule had ended, so the fit goes on at step {} of the new one",
            optimizer.steps()
        )))
    }
}

fn past_factors(optimizer: &Optimizer) -> Vec<(u64, Float)> {
    let Some(last) = optimizer.steps().checked_sub(1) else { return Vec::new() };
    let mut steps = Vec::from_iter(
        (0..=SAMPLES)
            .map(|sample| (u128::from(last) * u128::from(sample) / u128::from(SAMPLES)) as u64),
    );
    steps.dedup();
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
