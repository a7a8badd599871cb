//! What may change between two launches of a run.

use std::path::Path;

use super::{Run, assemble};
use crate::error::require;
use crate::recipe::OF_THE_RECORD;
use crate::sources::Prepared;
use crate::{Recipe, Result};

const LIMITS: [&str; 3] = ["train.epochs", "train.max_steps", "train.max_time"];

impl Run {
    /// Refuses a recipe that differs from the one `before` in more than how long and where to run.
    pub(super) fn check_compatible(&self, before: &Recipe, config: &Path) -> Result<()> {
        let mut free = [LIMITS, OF_THE_RECORD].concat();
        // An earlier launch with other limits may have pinned it, and it is carried on.
        free.extend(self.recipe.sections.schedule.length.is_none().then_some("schedule.length"));
        let mut changes = before.binding(&free).changes_to(&self.recipe.binding(&free));
        // Most files of weights have one name. The first ones may also have been deleted since.
        let paths = |recipe: &Recipe| {
            (recipe.sections.model.name.clone(), recipe.sections.weights.load.clone())
        };
        if paths(before) != paths(&self.recipe)
            && let (Some(before), Some(now)) = (before.first_weights(), self.recipe.first_weights())
            && before != now
        {
            changes += "\n  the first weights are others";
        }
        let advice = format!("Give the same flags again, or {} as the recipe.", config.display());
        require(
            changes.is_empty(),
            format!("cannot resume with other settings:{changes}\n{advice}"),
        )
    }

    /// A run that is given more or fewer steps keeps the schedule that it began with.
    pub(super) fn keep_schedule_length(&mut self, before: &Recipe, data: &Prepared) -> Result<()> {
        let steps_of = |recipe: &Recipe| assemble::total_steps(&recipe.sections, data);
        let length = before.sections.schedule.length.map_or_else(|| steps_of(before), Ok)?;
        let steps = steps_of(&self.recipe)?;
        let schedule = &mut self.recipe.sections.schedule;
        let is_cut = (schedule.name != "constant" || schedule.warmup > 0.0) && steps != length;
        if is_cut || before.sections.schedule.length.is_some() {
            schedule.length = Some(length);
        }
        if is_cut {
            let then = match steps > length {
                true => "then holds its last rate, which may be 0",
                false => "the run stops before its end",
            };
            self.note(&format!(
                "warning: the schedule keeps its length of {length} steps, and {then}"
            ));
        }
        Ok(())
    }
}
