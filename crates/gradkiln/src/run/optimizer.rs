//! From a recipe to the groups, the schedule and the optimizer.

use gradkiln_backend::Params;
use gradkiln_optim::groups::{
    Group, LayerDecayGroups, WeightDecayGroups, matching, split_off_fallback,
};
use gradkiln_optim::schedules::{self, Position, Schedule};
use gradkiln_optim::{AnyRule, Optimizer};

use crate::error::require;
use crate::recipe::values::GroupBy;
use crate::recipe::{Settings, settings};
use crate::{Recipe, Result};

/// `length` is the schedule's.
pub(super) fn optimizer(recipe: &Recipe, params: &Params, length: u64) -> Result<Optimizer> {
    let (optim, optimizers) = (&recipe.settings.optim, &recipe.registry().optimizers);
    let (rule, recipe) = (optimizers.build(&optim.name, &optim.options)?, &recipe.settings);
    let groups = groups(recipe, &rule, params)?;
    let lr = optim.lr.unwrap_or(rule.defaults().lr);
    let mut builder = Optimizer::builder(rule).lr(lr).schedule(schedule(recipe, length)?);
    builder = builder.corrected_weight_decay(optim.corrected_weight_decay == Some(true));
    if let Some(max_norm) = optim.max_grad_norm {
        builder = builder.max_grad_norm(max_norm);
    }
    if let Some(max_value) = optim.max_grad_value {
        builder = builder.max_grad_value(max_value);
    }
    Ok(builder.build_groups(groups)?)
}

/// Settings that are allowed, but will not do what they seem to.
pub(super) fn warnings(recipe: &Settings) -> Option<&'static str> {
    let is_scheduled = recipe.schedule.name != "constant" || recipe.schedule.warmup > 0.0;
    (recipe.optim.name == "rprop" && is_scheduled).then_some(
        "rprop takes the learning rate only for its first step, so the schedule changes only that step",
    )
}

fn groups(
    Settings { optim, groups, .. }: &Settings,
    rule: &AnyRule,
    params: &Params,
) -> Result<Vec<Group>> {
    let weight_decay = optim.weight_decay.unwrap_or_default();
    let mut fallback_list = groups.fallback_list.clone();
    if rule.has_fallback() {
        fallback_list.extend(params.hints().fallback.clone());
    } else {
        let is_marked = !fallback_list.is_empty() || groups.fallback_no_weight_decay;
        require(
            !is_marked,
            format!(
                "`{}` has no fallback, so `groups.fallback_list` and `fallback_no_weight_decay` do nothing",
                optim.name
            ),
        )?;
    }

    Ok(match groups.by.unwrap_or(GroupBy::None) {
        GroupBy::None => {
            let to_fallback = matching(params, &fallback_list)?;
            let trainable = params.parameters().filter(|param| param.is_trainable());
            let both = split_off_fallback(trainable, &to_fallback).into_iter();
            both.map(|group| group.weight_decay(weight_decay)).collect()
        }
        GroupBy::WeightDecay => WeightDecayGroups::default()
            .weight_decay(weight_decay)
            .weight_decay_exclude_1d(groups.weight_decay_exclude_1d)
            .no_weight_decay_list(groups.no_weight_decay_list.clone())
            .fallback_list(fallback_list)
            .fallback_no_weight_decay(groups.fallback_no_weight_decay)
            .build(params)?,
        GroupBy::LayerDecay => LayerDecayGroups::default()
            .layer_decay(groups.layer_decay.unwrap_or(1.0))
            .min_scale(groups.min_scale.unwrap_or(0.0))
            .no_opt_scale(groups.no_opt_scale.unwrap_or(0.0))
            .weight_decay(weight_decay)
            .weight_decay_exclude_1d(groups.weight_decay_exclude_1d)
            .no_weight_decay_list(groups.no_weight_decay_list.clone())
            .fallback_list(fallback_list)
            .fallback_no_weight_decay(groups.fallback_no_weight_decay)
            .build(params)?,
    })
}

/// A schedule for each length that the run has had. Each takes over, at the same step, where the one
/// before it ends.
struct Stretched(Vec<(u64, Box<dyn Schedule>)>);

impl Stretched {
    fn at(&self, position: Position) -> Option<&dyn Schedule> {
        let current = self.0.iter().find(|(length, _)| position.step() < *length);
        current.or(self.0.last()).map(|(_, schedule)| &**schedule)
    }
}

impl Schedule for Stretched {
    fn factor(&self, position: Position) -> f64 {
        self.at(position).map_or(1.0, |schedule| schedule.factor(position))
    }

    fn momentum(&self, position: Position) -> Option<f64> {
        self.at(position)?.momentum(position)
    }

    fn check(&self) -> gradkiln_optim::Result<()> {
        self.0.iter().try_for_each(|(_, schedule)| schedule.check())
    }
}

fn schedule(Settings { schedule, .. }: &Settings, length: u64) -> Result<Stretched> {
    let warmup = if schedule.warmup < 1.0 {
        (schedule.warmup * length as f64).round()
    } else {
        schedule.warmup
    } as u64;
    let lengths = std::iter::once(length).chain(schedule.extended_to.iter().flatten().copied());
    let spanning = |length| Ok((length, spanning(schedule, warmup, length)?));
    lengths.map(spanning).collect::<Result<_>>().map(Stretched)
}

fn spanning(schedule: &settings::Schedule, warmup: u64, length: u64) -> Result<Box<dyn Schedule>> {
    let steps = length.saturating_sub(warmup).max(1);

    // What a recipe leaves open follows from the run's length.
    let catalogue = schedules::catalogue();
    let mut options = catalogue.options(&schedule.name, &schedule.options)?;
    let milestones = vec![steps / 2, steps - steps / 4];
    for (key, value) in &mut options {
        match key.as_str() {
            "steps" if *value == 0 => *value = steps.into(),
            "every" if *value == 0 => *value = steps.div_ceil(3).into(),
            "milestones" if value.as_array().is_some_and(Vec::is_empty) => {
                *value = milestones.clone().into()
            }
            _ => {}
        }
    }
    Ok(Box::new(catalogue.build(&schedule.name, &options)?.with_warmup(warmup)))
}
