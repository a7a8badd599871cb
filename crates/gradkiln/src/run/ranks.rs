//! A run in several processes. Every rank but 0 reads the data and trains, and never uses the folder.

use std::collections::BTreeMap;
use std::path::Path;

use gradkiln_backend::State;
use gradkiln_train::{Summary, Values};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::prepare::hardware;
use super::training::Training;
use super::{Run, RunOutcome};
use crate::error::require;
use crate::job::{Card, Launch};
use crate::recipe::Comparable;
use crate::{Error, Result};

/// The initial weights and the schedule's length come from rank 0.
const RANK_0_KEYS: [&str; 3] = ["weights.load", "schedule.length", "schedule.extended_to"];

/// The settings and the card of a run that is resumed.
type StoredRun = Option<(BTreeMap<String, toml::Value>, Option<Card>)>;

/// What rank 0 has decided, and the settings that it expects of the others.
#[derive(Serialize, Deserialize)]
struct Plan {
    folder: String,
    schedule_length: u64,
    extended_to: Option<Vec<u64>>,
    /// The summary of a run that needs no more training.
    done: Option<Summary>,
    settings: Comparable,
}

impl Run {
    /// Comes before the data is read, as the card decides how.
    pub(super) fn broadcast_stored_run(&self, is_resumed: bool) -> Result<()> {
        self.send(|| is_resumed.then(|| (self.recipe.settings.flattened(), &self.known.card)))
    }

    pub(super) fn broadcast_plan(
        &self,
        folder: &Path,
        schedule_length: u64,
        done: Option<&Summary>,
    ) -> Result<()> {
        self.send(|| Plan {
            folder: folder.to_string_lossy().into(),
            schedule_length,
            extended_to: self.recipe.settings.schedule.extended_to.clone(),
            done: done.cloned(),
            settings: self.recipe.settings.comparable(&RANK_0_KEYS),
        })
    }

    pub(super) fn launch_other_rank(
        mut self,
        keep_going: &mut dyn FnMut(&Values) -> bool,
    ) -> Result<RunOutcome> {
        if let Some((settings, card)) = self.receive::<StoredRun>()? {
            self.recipe = self.recipe.builder.clone().on_top_of(settings).build()?;
            self.known.card = card;
        }
        let device = hardware(&self.recipe.settings, &self.world)?;
        let mut prepared = self.prepare(Launch { device, verbose: false, loads_weights: false })?;

        let Plan { folder, schedule_length, extended_to, done, settings } = self.receive()?;
        self.recipe.settings.schedule.extended_to = extended_to;
        let changes = settings.diff(&self.recipe.settings.comparable(&RANK_0_KEYS));
        require(changes.is_empty(), format!("the settings are not those of rank 0:{changes}"))?;
        if let Some(summary) = done {
            return Ok(RunOutcome { folder: folder.into(), summary });
        }

        let Training { trainer, mut optimizer, .. } =
            Training::of(&self.recipe, &prepared, Some(schedule_length))?;
        let mut trainer = trainer.world(&self.world).interrupt(self.interrupt);
        let summary = prepared.job.start(&mut trainer, &mut optimizer)?(keep_going)?;
        Ok(RunOutcome { folder: folder.into(), summary })
    }

    fn send<T: Serialize>(&self, message: impl FnOnce() -> T) -> Result<()> {
        if self.world.size() == 1 {
            return Ok(());
        }
        let mut state = State::new();
        state.put("message", &message())?;
        self.world.broadcast(|| Ok(state)).map(drop)
    }

    fn receive<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(self.world.broadcast(|| Ok::<_, Error>(State::new()))?.get("message")?)
    }
}
