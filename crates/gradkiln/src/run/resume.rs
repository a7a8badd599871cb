//! What a later launch of a run takes from its folder, and what it may change.

use std::path::Path;

use super::folder::{CARD, CONFIG, RunFolder};
use super::{Run, assemble};
use crate::error::require;
use crate::recipe::OF_THE_RECORD;
use crate::sources::Prepared;
use crate::stored::read_card_with_split;
use crate::{Recipe, Result};

const LIMITS: [&str; 3] = ["train.epochs", "train.max_steps", "train.max_time"];

impl Run {
    /// Takes the card, and each setting that was not named, from the launch `before`.
    pub(super) fn inherit(&mut self, folder: &RunFolder, before: &Recipe) -> Result<()> {
        self.recipe = self.recipe.builder.clone().resuming(&folder.path).build()?;
        if self.recipe.space.is_empty() {
            self.recipe.space.clone_from(&before.space);
        }
        self.check_compatible(before, &folder.file(CONFIG))?;
        let card = read_card_with_split(&folder.file(CARD), &self.recipe.sections)?;
        let began_with = card.training.as_ref().and_then(|training| training.recipe.as_ref());
        if let (Some(before), Some(now)) = (began_with, self.recipe.builder.named_builtin()) {
            require(
                *before == now,
                format!("cannot resume with the recipe `{now}`: the run began with `{before}`"),
            )?;
        }
        self.card = Some(card);
        Ok(())
    }

    /// Refuses a recipe that differs from the one `before` in more than how long and where to run.
    fn check_compatible(&self, before: &Recipe, config: &Path) -> Result<()> {
        let free = [LIMITS, OF_THE_RECORD].concat();
        let mut changes = before.binding(&free).changes_to(&self.recipe.binding(&free));
        // Most files of weights have one name. The first ones may also have been deleted since.
        let paths = |recipe: &Recipe| {
            (recipe.sections.model.name.clone(), recipe.sections.weights.load.clone())
        };
        if paths(before) != paths(&self.recipe)
            && let (Some(before), Some(now)) = (before.first_weights(), self.recipe.first_weights())
            && before != now
        {
            changes += "\n  the initial weights differ";
        }
        let advice = format!(
            "Leave these out: what a command does not name is taken from {}.",
            config.display()
        );
        require(
            changes.is_empty(),
            format!("cannot resume with other settings:{changes}\n{advice}"),
        )
    }

    /// A run keeps the schedule that it began with. Steps past its end are those of the same schedule
    /// over the new length, as they would learn nothing at its last rate.
    pub(super) fn extend_schedule(&mut self, before: &Recipe, data: &Prepared) -> Result<()> {
        let steps_before = assemble::total_steps(&before.sections, data)?;
        let steps = assemble::total_steps(&self.recipe.sections, data)?;
        let schedule = &mut self.recipe.sections.schedule;
        let length = schedule.length.unwrap_or(steps_before);
        let end = schedule.extended_to.iter().flatten().last().copied().unwrap_or(length);
        if steps == steps_before || (schedule.name == "constant" && schedule.warmup == 0.0) {
            return Ok(());
        }
        schedule.length = Some(length);
        let note = if steps < end {
            format!(
                "warning: the schedule keeps its length of {end} steps, and the run stops before its end"
            )
        } else if schedule.options.get("steps").is_some_and(|steps| *steps != 0) {
            "warning: `schedule.steps` fixes the schedule's length, after which it holds its last rate".into()
        } else if steps > end {
            schedule.extended_to.get_or_insert_default().push(steps);
            format!("after step {end}, the schedule is stretched to {steps} steps")
        } else {
            return Ok(());
        };
        self.note(&note);
        Ok(())
    }
}
