//! A run as every rank but 0 sees it: it reads the data and trains, and never touches the folder.

use std::collections::BTreeMap;
use std::path::Path;

use gradkiln_backend::State;
use gradkiln_train::{Summary, Values};
use serde::{Deserialize, Serialize};

use super::assemble::Training;
use super::launch::complete;
use super::{Run, RunOutcome, assemble};
use crate::error::require;
use crate::model::{Card, Supervised};
use crate::recipe::Binding;
use crate::{Error, Result};

/// The first weights and the schedule's length are rank 0's.
const OF_THE_RANK: [&str; 3] = ["weights.load", "schedule.length", "schedule.extended_to"];

/// What rank 0 has learnt from the folder, and the settings that it expects of the others.
#[derive(Serialize, Deserialize)]
struct Briefing {
    folder: String,
    schedule_length: u64,
    extended_to: Option<Vec<u64>>,
    /// The summary of a run that needs no more training.
    done: Option<Summary>,
    settings: Binding,
}

/// The settings and the card of a run that goes on.
type Inheritance = Option<(BTreeMap<String, toml::Value>, Option<Card>)>;

impl Run {
    /// Comes before the data is read, as the card decides how.
    pub(super) fn share_inheritance(&self, is_resumed: bool) -> Result<()> {
        if self.world.size() == 1 {
            return Ok(());
        }
        let inheritance: Inheritance =
            is_resumed.then(|| (self.recipe.settings(), self.card.clone()));
        let mut state = State::new();
        state.put("inheritance", &inheritance)?;
        self.world.broadcast(|| Ok(state)).map(drop)
    }

    pub(super) fn brief(
        &self,
        folder: &Path,
        schedule_length: u64,
        done: Option<&Summary>,
    ) -> Result<()> {
        let (folder, settings) =
            (folder.to_string_lossy().into(), self.recipe.binding(&OF_THE_RANK));
        let mut state = State::new();
        state.put(
            "briefing",
            &Briefing {
                folder,
                schedule_length,
                extended_to: self.recipe.sections.schedule.extended_to.clone(),
                done: done.cloned(),
                settings,
            },
        )?;
        self.world.broadcast(|| Ok(state)).map(drop)
    }

    pub(super) fn follow(mut self, goes_on: impl FnMut(&Values) -> bool) -> Result<RunOutcome> {
        let shared = self.world.broadcast(|| Ok::<_, Error>(State::new()))?;
        if let Some((settings, card)) = shared.get::<Inheritance>("inheritance")? {
            self.recipe = self.recipe.builder.clone().on_top_of(settings).build()?;
            self.card = card;
        }
        let device = assemble::hardware(&self.recipe.sections, &self.world)?;
        let data = self.load_data(device, false)?;
        self.when_ready.take().into_iter().for_each(|ready| ready());
        let model = assemble::model(&self.recipe.sections, &data, device)?;

        let briefing = self.world.broadcast(|| Ok::<_, Error>(State::new()))?;
        let Briefing { folder, schedule_length, extended_to, done, settings } =
            briefing.get("briefing")?;
        self.recipe.sections.schedule.extended_to = extended_to;
        let recipe = &self.recipe.sections;
        let changes = settings.changes_to(&self.recipe.binding(&OF_THE_RANK));
        require(changes.is_empty(), format!("the settings are not those of rank 0:{changes}"))?;
        if let Some(summary) = done {
            return Ok(RunOutcome { folder: folder.into(), summary });
        }

        let Training { trainer, mut optimizer, .. } =
            Training::of(recipe, &data, &model, Some(schedule_length))?;
        let mut trainer = trainer.world(&self.world).interrupt(self.interrupt);
        let mut task = Supervised { model: &model, label_smoothing: recipe.train.label_smoothing };
        let fit = trainer.fit(&mut task, &mut optimizer, &data.train, data.val.as_ref())?;
        Ok(RunOutcome { folder: folder.into(), summary: complete(fit, &data, goes_on)? })
    }
}
