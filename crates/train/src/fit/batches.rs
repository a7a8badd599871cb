//! The training batches of each step.

use gradkiln_backend::collectives::World;
use gradkiln_backend::{Device, gpu};
use gradkiln_data::{Batch, Loader, Pass};

use super::progress::Progress;
use crate::Result;

pub(super) struct Batches<'a, B> {
    pub(super) loader: &'a Loader<B>,
    world: &'a World,
    /// The rest of an epoch, with that epoch and the index of its next batch.
    rest: Option<(Pass<'a, B>, (u64, usize))>,
}

impl<'a, B: Batch> Batches<'a, B> {
    pub(super) fn new(loader: &'a Loader<B>, world: &'a World) -> Self {
        Self { loader, world, rest: None }
    }

    /// This process's part of the batches of the next step, which may be nothing.
    pub(super) fn next_batches(&mut self, progress: &Progress, device: Device) -> Result<Vec<B>> {
        let (epoch, first, count) = (progress.epoch, progress.batches, progress.batches_in_step());
        let (loader, remaining) = (self.loader, first..progress.batches_per_epoch);
        let mut pass = match self.rest.take() {
            Some((pass, position)) if position == (epoch, first) => pass,
            // A new epoch, a resumed fit, or a second try at a step that failed.
            _ => loader.epoch(epoch).within(remaining).shared_by(self.world),
        };
        let batches = pass.by_ref().take(count).map(|batch| to_device(batch?, device));
        let batches = batches.collect::<Result<_>>()?;
        self.rest = Some((pass, (epoch, first + count)));
        Ok(batches)
    }
}

pub(super) fn to_device<B: Batch>(mut batch: B, device: Device) -> Result<B> {
    let mut outcome = Ok(());
    batch.visit(&mut |tensor| {
        if outcome.is_ok() && tensor.device() != device {
            outcome = gpu::upload(tensor, device).map(|moved| *tensor = moved);
        }
    });
    outcome?;
    Ok(batch)
}
