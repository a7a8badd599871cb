//! What decides an optimizer's learning rates, for a resumed fit to compare.

use std::collections::BTreeMap;

use gradkiln_backend::internal::catch_panic;

use super::Optimizer;
use crate::schedules::Position;

/// The settings that a parameter has from its group.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "each field is the group's of that name")]
pub struct GroupSettings {
    pub lr: Option<f64>,
    pub lr_scale: f64,
    pub weight_decay: f64,
}

#[doc(hidden)]
impl Optimizer {
    /// The learning rate before the schedule.
    pub fn base_lr(&self) -> f64 {
        self.settings.lr.unwrap_or(self.settings.rule.defaults().lr)
    }

    /// By parameter name.
    pub fn group_settings(&self) -> BTreeMap<String, GroupSettings> {
        let mut by_name = BTreeMap::new();
        for group in &self.groups {
            let weight_decay = self.settings.lr_and_decay(group).1;
            let of_group = GroupSettings { lr: group.lr, lr_scale: group.lr_scale, weight_decay };
            by_name.extend(group.params.iter().map(|param| (param.name().to_owned(), of_group)));
        }
        by_name
    }

    /// The schedule's factor after `step` steps, or NaN if a closure has none for that step.
    pub fn factor_at(&self, step: u64) -> f64 {
        let known = self.reports.partition_point(|report| report.steps <= step);
        let position = Position::new(step, &self.reports[..known]);
        catch_panic(|| self.settings.schedule.factor(position)).unwrap_or(f64::NAN)
    }

    /// How often [`set_schedule`](Self::set_schedule) has been called.
    pub fn schedules_set(&self) -> u64 {
        self.schedules_set
    }
}
