use gradkiln_backend::{Params, UpdatePath};

use super::Optimizer;
use crate::error::{non_negative, positive};
use crate::groups::{Group, matching, split_off_fallback};
use crate::schedules::{Constant, Schedule};
use crate::{AnyRule, Error, Result};

/// The settings of an [`Optimizer`]. What is left out has its default.
#[must_use]
pub struct OptimizerBuilder {
    pub(super) rule: AnyRule,
    pub(super) lr: Option<f64>,
    pub(super) weight_decay: Option<f64>,
    pub(super) schedule: Box<dyn Schedule>,
    pub(super) corrected_weight_decay: bool,
    pub(super) maximize: bool,
    pub(super) max_grad_norm: Option<f64>,
    pub(super) max_grad_value: Option<f64>,
    pub(super) path: UpdatePath,
}

gradkiln_backend::debug_fields!([] OptimizerBuilder { rule, lr, weight_decay });

impl Optimizer {
    /// Starts an optimizer with a learning rate, a schedule, clipping or groups.
    pub fn builder(rule: impl Into<AnyRule>) -> OptimizerBuilder {
        OptimizerBuilder {
            rule: rule.into(),
            lr: None,
            weight_decay: None,
            schedule: Box::new(Constant::default()),
            corrected_weight_decay: false,
            maximize: false,
            max_grad_norm: None,
            max_grad_value: None,
            path: UpdatePath::default(),
        }
    }
}

impl OptimizerBuilder {
    setters! {
        /// The learning rate of groups that have none of their own.
        lr: f64,
        /// The weight decay of groups that have none of their own. There has to be such a group.
        weight_decay: f64,
        /// Whether weight decay falls with the learning rate, as timm's `corrected_weight_decay`: it is
        /// multiplied by each step's rate over the one that is given here.
        corrected_weight_decay: bool,
        /// Whether to maximize the objective instead of minimizing it.
        maximize: bool,
        /// Applies [`clip_grad_norm`](crate::clip_grad_norm) before each update.
        max_grad_norm: f64,
        /// Applies [`clip_grad_value`](crate::clip_grad_value) before each update, ahead of the norm.
        max_grad_value: f64,
        /// How element-wise updates run. Set it to test a `Rule` on the path that a GPU falls back to.
        path: UpdatePath,
    }

    /// What scales every group's learning rate from step to step.
    pub fn schedule(self, schedule: impl Schedule) -> Self {
        Self { schedule: Box::new(schedule), ..self }
    }

    /// An optimizer with every parameter in one group, named `all`. With a fallback, as
    /// Muon has, those that the model's hints name for it form a second, named `fallback`.
    pub fn build(self, params: &Params) -> Result<Optimizer> {
        let hinted = if self.rule.has_fallback() { &params.hints().fallback[..] } else { &[] };
        let hinted = matching(params, hinted)?;
        self.build_groups(split_off_fallback(params.parameters(), &hinted))
    }

    /// An optimizer over these groups.
    pub fn build_groups(self, groups: impl IntoIterator<Item = Group>) -> Result<Optimizer> {
        self.rule.check()?;
        self.schedule.check()?;
        self.lr.map_or(Ok(()), |lr| non_negative("lr", lr))?;
        self.weight_decay.map_or(Ok(()), |decay| non_negative("weight_decay", decay))?;
        self.max_grad_norm.map_or(Ok(()), |norm| positive("max_grad_norm", norm))?;
        self.max_grad_value.map_or(Ok(()), |value| positive("max_grad_value", value))?;

        let peak_lr = self.lr.unwrap_or(self.rule.defaults().lr);
        if self.corrected_weight_decay {
            positive("lr", peak_lr)?;
        }

        let mut optimizer = Optimizer {
            peak_lr,
            diagonals: Default::default(),
            settings: self,
            groups: Vec::new(),
            subgroups: Vec::new(),
            lbfgs_memory: Default::default(),
            steps: 0,
            reports: Vec::new(),
            unread_skip: None,
            schedules_set: 0,
        };
        groups.into_iter().try_for_each(|group| optimizer.add_group(group))?;
        if optimizer.groups.is_empty() {
            return Err(Error::Groups("there is no parameter to optimize".into()));
        }
        let is_decay_unused = optimizer.groups.iter().all(|group| group.weight_decay.is_some());
        if is_decay_unused && optimizer.settings.weight_decay.is_some() {
            let advice = "each has its own `weight_decay`, so the optimizer's would do nothing";
            return Err(Error::Groups(advice.into()));
        }
        Ok(optimizer)
    }

    /// A group's scaled learning rate before the schedule, and its weight decay.
    pub(super) fn lr_and_decay(&self, group: &Group) -> (f64, f64) {
        let defaults = group.rule.as_ref().unwrap_or(&self.rule).defaults();
        let lr = group.lr.or(self.lr).unwrap_or(defaults.lr) * group.lr_scale;
        (lr, group.weight_decay.or(self.weight_decay).unwrap_or(defaults.weight_decay))
    }
}
