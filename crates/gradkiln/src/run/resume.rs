//! What a later launch of a run takes from its folder, and what it may change.

use std::path::Path;

use super::folder::RunFolder;
use super::{Run, training};
use crate::error::require;
use crate::files::{CARD, CONFIG};
use crate::job::Prepared;
use crate::recipe::LOGGING_KEYS;
use crate::stored::read_card_with_split;
use crate::{Recipe, Result};

const LIMITS: [&str; 3] = ["train.epochs", "train.max_steps", "train.max_time"];

impl Run {
    /// Takes the card, and each setting that was not given, from an earlier launch in `folder`.
    /// Returns that launch's recipe.
    pub(super) fn inherit(&mut self, folder: &RunFolder) -> Result<Option<Recipe>> {
        if !folder.file(CONFIG).exists() {
            return Ok(None);
        }
        let before = Recipe::of_run(&folder.path, self.recipe.registry())?;
        self.recipe = self.recipe.builder.clone().resuming(&folder.path).build()?;
        if self.recipe.space.is_empty() {
            self.recipe.space.clone_from(&before.space);
        }
        self.check_compatible(&before, &folder.file(CONFIG))?;
        let card = read_card_with_split(&folder.file(CARD), &self.recipe.settings)?;
        if let (Some(before), Some(now)) =
            (card.text("recipe"), self.recipe.builder.given_builtin())
        {
            require(
                before == now,
                format!("cannot resume with the recipe `{now}`: the run began with `{before}`"),
            )?;
        }
        self.known.card = Some(card);
        Ok(Some(before))
    }

    /// Refuses a recipe that differs from the one `before` in more than how long and where to run.
    fn check_compatible(&self, before: &Recipe, config: &Path) -> Result<()> {
        let free = [LIMITS, LOGGING_KEYS].concat();
        let mut changes =
            before.settings.comparable(&free).diff(&self.recipe.settings.comparable(&free));
        // Most files of weights have one name. The initial ones may also have been deleted since.
        let paths = |recipe: &Recipe| {
            (recipe.settings.model.name.clone(), recipe.settings.weights.load.clone())
        };
        if paths(before) != paths(&self.recipe)
            && let (Some(before), Some(now)) = (
                before.settings.initial_weights_checksum(),
                self.recipe.settings.initial_weights_checksum(),
            )
            && before != now
        {
            changes += "\n  the initial weights differ";
        }
        let advice = format!(
            "Leave these out: what a command does not set is taken from {}.",
            config.display()
        );
        require(
            changes.is_empty(),
            format!("cannot resume with other settings:{changes}\n{advice}"),
        )
    }

    /// A run keeps the schedule that it began with. Steps past its end are those of the same schedule
    /// over the new length, as they would learn nothing at its last learning rate.
    pub(super) fn extend_schedule(&mut self, before: &Recipe, job: &dyn Prepared) -> Result<()> {
        let steps_before = job.total_steps(&training::trainer(&before.settings, job)?);
        let steps = job.total_steps(&training::trainer(&self.recipe.settings, job)?);
        let schedule = &mut self.recipe.settings.schedule;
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
            "warning: `schedule.steps` fixes the schedule's length, after which it holds its last learning rate".into()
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
