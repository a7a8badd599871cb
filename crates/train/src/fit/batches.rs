//! The training batches of each step.

use gradkiln_backend::collectives::World;
use gradkiln_backend::{Device, gpu};
use gradkiln_data::{Batch, Loader, Pass};

use super::progress::{Progress, StreamProgress};
use crate::Result;
use crate::error::require;

pub(super) struct Batches<'a, B> {
    pub(super) loader: &'a Loader<B>,
    world: &'a World,
    /// The rest of an epoch, with that epoch and the index of its next batch.
    rest: Option<(Pass<'a, B>, (u64, usize))>,
}

/// The data of one step.
pub(super) struct StepData<B> {
    /// This process's part of each batch that has one for it.
    pub(super) parts: Vec<B>,
    pub(super) batches: usize,
    pub(super) stream: Option<StreamProgress>,
}

impl<'a, B: Batch> Batches<'a, B> {
    pub(super) fn new(loader: &'a Loader<B>, world: &'a World) -> Self {
        Self { loader, world, rest: None }
    }

    pub(super) fn next_step(&mut self, progress: &Progress, device: Device) -> Result<StepData<B>> {
        let (epoch, first) = (progress.epoch, progress.batches);
        let mut pass = match self.rest.take() {
            Some((pass, position)) if position == (epoch, first) => pass,
            // A new epoch, a resumed fit, or a second try at a step that failed.
            _ => {
                let pass =
                    self.loader.epoch_from(epoch, progress.stream.clone().map(|it| it.position));
                pass.within(first..progress.batches_per_epoch).shared_by(self.world)
            }
        };
        let (mut parts, mut batches) = (Vec::new(), 0);
        while batches < progress.batches_in_step() && pass.has_next()? {
            parts.extend(pass.next_part()?.map(|part| to_device(part, device)).transpose()?);
            batches += 1;
        }
        require(batches > 0, "the training data has no batch")?;
        let has_ended = !pass.has_next()?;
        let stream = pass.position().map(|position| StreamProgress { position, has_ended });
        self.rest = Some((pass, (epoch, first + batches)));
        Ok(StepData { parts, batches, stream })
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
