//! Short fits of a recipe that find one of its settings, and write nothing.

use gradkiln_train::{LrCurve, LrRange};

use super::Run;
use super::prepare::{PreparedJob, hardware};
use super::training::Training;
use crate::Result;
use crate::job::Launch;

impl Run {
    /// [`Trainer::find_lr`](gradkiln_train::Trainer::find_lr) with the recipe's model, data and optimizer.
    pub fn find_lr(self, range: LrRange) -> Result<LrCurve> {
        let (mut prepared, Training { trainer, optimizer, .. }) = self.prepare_probe()?;
        prepared.job.find_lr(&trainer, optimizer, range)
    }

    /// [`Trainer::largest_batch_size`](gradkiln_train::Trainer::largest_batch_size) with the recipe's model, data and optimizer.
    pub fn largest_batch_size(self, max_bytes: Option<u64>) -> Result<usize> {
        let (mut prepared, Training { trainer, optimizer, .. }) = self.prepare_probe()?;
        prepared.job.largest_batch_size(&trainer, optimizer, max_bytes)
    }

    fn prepare_probe(mut self) -> Result<(PreparedJob, Training)> {
        let device = hardware(&self.recipe.settings, &self.world)?;
        let prepared =
            self.prepare(Launch { device, verbose: self.verbose, loads_weights: true })?;
        prepared.notes.iter().for_each(|note| self.note(note));
        let training = Training::of(&self.recipe, &prepared, None)?;
        Ok((prepared, training))
    }
}
