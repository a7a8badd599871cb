//! The optimizer: groups, their learning rates, and the step.

mod builder;
mod extras;
mod learning_rates;
mod skipping;
mod state;
mod subgroup;

use gradkiln_backend::gpu::Marker;
use gradkiln_backend::internal::{run_backward, upcast_half};
use gradkiln_backend::{Float, GradMode, Param, Params, Tensor};

pub use builder::OptimizerBuilder;
pub use learning_rates::GroupSettings;
use subgroup::Subgroup;

use crate::any_rule::Kind;
use crate::clip::total_norm;
use crate::curvature::Diagonals;
use crate::error::non_negative;
use crate::groups::Group;
use crate::lbfgs::Memory;
use crate::schedules::{Position, Report, Schedule};
use crate::{AnyRule, Error, Result, Tick, clip_grad_norm, clip_grad_value};

/// Updates groups of parameters by an update rule, on a schedule.
///
/// A group steps at its `lr`, times its `lr_scale`, times the schedule's factor.
/// Parameters without a gradient are skipped.
pub struct Optimizer {
    settings: OptimizerBuilder,
    groups: Vec<Group>,
    /// Empty under L-BFGS, which treats all parameters as one vector.
    subgroups: Vec<Subgroup>,
    lbfgs_memory: Memory,
    steps: u64,
    reports: Vec<Report>,
    /// Whether a GPU skipped the latest update, and the point at which it has computed that.
    unread_skip: Option<(Tensor, Marker)>,
    schedules_set: u64,
    /// The learning rate that it was built with.
    peak_lr: f64,
    diagonals: Diagonals,
}

gradkiln_backend::debug_fields!([] Optimizer { settings, steps });

impl Optimizer {
    /// An optimizer for every parameter, with its default learning rate and weight decay.
    pub fn new(rule: impl Into<AnyRule>, params: &Params) -> Result<Self> {
        Self::builder(rule).build(params)
    }

    /// Drops the gradients of its parameters.
    pub fn zero_grad(&self) -> Result<()> {
        self.diagonals.lock().clear();
        Ok(self.parameters().try_for_each(Param::clear_grad)?)
    }

    /// Updates the parameters from their gradients, and advances the schedule.
    pub fn step(&mut self) -> Result<()> {
        self.update(None)
    }

    fn update(&mut self, skip: Option<&Tensor>) -> Result<()> {
        if self.evaluates_repeatedly() {
            let advice = "evaluates the loss several times in a step: call `step_with`";
            return Err(Error::Lbfgs(advice.into()));
        }
        let _no_grad = GradMode::set(false);
        let factor = self.checked_factor()?;
        self.confirm_updates()?;
        if let Some(max_value) = self.settings.max_grad_value {
            clip_grad_value(self.parameters(), max_value)?;
        }
        if let Some(max_norm) = self.settings.max_grad_norm {
            drop(clip_grad_norm(self.parameters(), max_norm)?);
        }
        // LAMB clips by the norm of all gradients, and leaves the gradients themselves alone.
        let needs_norm = self.subgroups.iter().any(|it| it.rule.max_grad_norm().is_some());
        let grads = || Vec::from_iter(self.parameters().filter_map(Param::grad));
        let norm = if needs_norm { Some(total_norm(&grads())?) } else { None };

        let momentum = self.settings.schedule.momentum(Position::new(self.steps, &self.reports));
        let diagonals = std::mem::take(&mut *self.diagonals.lock());

        for subgroup in &mut self.subgroups {
            let (lr, mut weight_decay) = self.settings.lr_and_decay(&self.groups[subgroup.group]);
            let lr = lr * factor * subgroup.lr_scale;
            if self.settings.corrected_weight_decay {
                weight_decay *= lr / self.peak_lr;
            }
            let tick = Tick { count: 0, lr, weight_decay, momentum, path: self.settings.path };
            let excess = match (&norm, subgroup.rule.max_grad_norm()) {
                (Some(norm), Some(limit)) => Some(norm.f_div_scalar(limit)?.f_clamp_min(1.0)?),
                _ => None,
            };
            subgroup.update(tick, skip, &diagonals, |grad| {
                let grad = if self.settings.maximize { grad.f_neg()? } else { grad };
                let Some(excess) = &excess else { return Ok(grad) };
                Ok(upcast_half(&grad)?.f_div(excess)?)
            })?;
        }
        self.pool_states()?;
        self.steps = self.steps.saturating_add(1);
        Ok(())
    }

    /// Drops the gradients, runs the backward pass of `loss`, and steps.
    pub fn backward_step(&mut self, loss: &Tensor) -> Result<()> {
        self.zero_grad()?;
        self.curvature().map_or(Ok(()), |curvature| curvature.estimate(loss))?;
        run_backward(loss)?;
        self.step()
    }

    /// Steps with any optimizer, and returns the loss from before the step.
    ///
    /// `evaluate` computes the loss, runs its backward pass and returns it. Gradients are dropped
    /// before each call. L-BFGS calls it several times, and every other optimizer once.
    pub fn step_with<E: From<Error>>(
        &mut self,
        mut evaluate: impl FnMut() -> Result<Tensor, E>,
    ) -> Result<Tensor, E> {
        let Kind::Lbfgs(lbfgs) = &self.settings.rule.kind else {
            self.zero_grad()?;
            let loss = evaluate()?;
            self.step()?;
            return Ok(loss);
        };
        let lr = self.settings.lr_and_decay(&self.groups[0]).0 * self.checked_factor()?;
        let loss = lbfgs.step(&mut self.lbfgs_memory, &self.groups[0].params, lr, &mut evaluate)?;
        self.steps = self.steps.saturating_add(1);
        Ok(loss)
    }

    /// Whether [`step_with`](Self::step_with) may evaluate the loss more than once.
    pub fn evaluates_repeatedly(&self) -> bool {
        matches!(self.settings.rule.kind, Kind::Lbfgs(_))
    }

    /// The number of steps taken, which is the schedule's position.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The learning rate of the next step for a group with no `lr` or scale of its own.
    pub fn lr(&self) -> f64 {
        self.base_lr() * self.factor()
    }

    /// The learning rate of the next step for one group.
    pub fn group_lr(&self, name: &str) -> Result<f64> {
        Ok(self.settings.lr_and_decay(self.group(name)?).0 * self.factor())
    }

    /// Changes the learning rate of groups that have none of their own.
    pub fn set_lr(&mut self, lr: f64) -> Result<()> {
        non_negative("lr", lr)?;
        self.settings.lr = Some(lr);
        Ok(())
    }

    /// Replaces the schedule. It goes on from [`steps`](Self::steps), not from zero.
    pub fn set_schedule(&mut self, schedule: impl Schedule) -> Result<()> {
        schedule.check()?;
        self.settings.schedule = Box::new(schedule);
        self.schedules_set += 1;
        Ok(())
    }

    /// Tells the schedule a validation score, of which lower is better, for [`Plateau`](crate::schedules::Plateau).
    pub fn report(&mut self, score: f64) {
        self.reports.push(Report { steps: self.steps, score: Float(score) });
    }

    /// The groups, in the order in which they were added.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The parameters of all groups.
    pub fn parameters(&self) -> impl Iterator<Item = &Param> {
        self.groups.iter().flat_map(|group| &group.params)
    }

    /// Adds a group, also in mid-run. A parameter can be in only one.
    pub fn add_group(&mut self, group: Group) -> Result<()> {
        group.check(&self.groups)?;
        if self.evaluates_repeatedly() {
            self.check_lbfgs_group(&group)?;
        } else {
            let rule = group.rule.as_ref().unwrap_or(&self.settings.rule);
            self.subgroups.extend(Subgroup::of_group(self.groups.len(), &group, rule)?);
        }
        self.groups.push(group);
        Ok(())
    }

    /// Stops a group from getting gradients and updates. Its state is kept.
    pub fn freeze(&mut self, name: &str) -> Result<()> {
        Ok(self.group(name)?.params.iter().try_for_each(|param| param.set_trainable(false))?)
    }

    /// Lets a frozen group train again.
    pub fn unfreeze(&mut self, name: &str) -> Result<()> {
        Ok(self.group(name)?.params.iter().try_for_each(|param| param.set_trainable(true))?)
    }

    fn group(&self, name: &str) -> Result<&Group> {
        self.groups.iter().find(|group| group.name == name).ok_or_else(|| {
            let names: Vec<_> = self.groups.iter().map(|group| group.name.as_str()).collect();
            Error::Groups(format!("none is named `{name}`; they are {}", names.join(", ")))
        })
    }

    fn factor(&self) -> f64 {
        self.settings.schedule.factor(Position::new(self.steps, &self.reports))
    }

    fn checked_factor(&self) -> Result<f64> {
        let factor = self.factor();
        non_negative("the schedule's factor", factor).map(|()| factor)
    }

    /// Its line search needs the true gradient of the very loss that it sees.
    fn check_lbfgs_group(&self, group: &Group) -> Result<()> {
        let settings = &self.settings;
        let problem = if !self.groups.is_empty() || group.rule.is_some() {
            "takes a single group of parameters"
        } else if settings.lr_and_decay(group).1 != 0.0 {
            "has no weight decay: add the penalty to the loss"
        } else if settings.max_grad_norm.or(settings.max_grad_value).is_some() {
            "cannot work with clipped gradients"
        } else if settings.maximize {
            "cannot maximize: negate the objective"
        } else {
            return Ok(());
        };
        Err(Error::Lbfgs(problem.into()))
    }
}
