//! One epoch of a loader.

use std::ops::Range;

use gradkiln_backend::collectives::World;
use gradkiln_backend::internal::catch_panic;
use gradkiln_inputs::{check_indices, ensure};

use super::Loader;
use crate::order::Order;
use crate::stream::{Reader, StreamPosition};
use crate::{Batch, Dataset, Draw, Result};

/// An iterator over the batches of one epoch.
pub struct Pass<'a, B> {
    loader: &'a Loader<B>,
    draw: Draw,
    remaining: Remaining<'a, B>,
    next: usize,
    end: usize,
    /// A batch that was announced to the data set, and its indices.
    announced: Option<(usize, Request)>,
    rank: usize,
    world_size: usize,
}

type Request = (Vec<usize>, Draw);

pub(super) enum Remaining<'a, B> {
    Indexed(&'a dyn Dataset<Batch = B>, Indices),
    Streamed(Box<dyn Reader<B> + 'a>),
}

pub(super) enum Indices {
    Cut(Order),
    Sampled(Vec<Vec<usize>>),
}

gradkiln_backend::debug_fields!([B] Pass<'_, B> { loader, draw, next, end });

impl<B> Pass<'_, B> {
    /// Only these batches of the epoch. The others are never loaded, though a stream reads past them.
    #[must_use]
    pub fn within(self, batches: Range<usize>) -> Self {
        Self { next: batches.start, end: self.end.min(batches.end), ..self }
    }

    /// Cuts each batch into as many shards as `world` has processes, and yields only this one's.
    ///
    /// Their lengths differ by one at most, and lower ranks get the longer ones. Nothing is padded,
    /// and a shard that would be empty is left out.
    #[must_use]
    pub fn shared_by(self, world: &World) -> Self {
        Self { rank: world.rank(), world_size: world.size(), announced: None, ..self }
    }
}

impl<'a, B: Batch> Pass<'a, B> {
    pub(super) fn new(loader: &'a Loader<B>, draw: Draw, remaining: Remaining<'a, B>) -> Self {
        let end = loader.batches();
        Self { loader, draw, remaining, next: 0, end, announced: None, rank: 0, world_size: 1 }
    }

    /// Whether a batch is left for any process. A stream reads ahead to tell.
    #[doc(hidden)]
    pub fn has_next(&mut self) -> Result<bool> {
        let Loader { batch_size, drop_last, .. } = *self.loader;
        match &mut self.remaining {
            _ if self.next >= self.end => Ok(false),
            Remaining::Indexed(..) => Ok(true),
            Remaining::Streamed(reader) => {
                let length = catch_panic(|| reader.seek(self.next, batch_size))??;
                Ok(length == batch_size || (length > 0 && !drop_last))
            }
        }
    }

    /// This process's part of the batch that [`has_next`](Self::has_next) found, unless that is empty.
    #[doc(hidden)]
    pub fn next_part(&mut self) -> Result<Option<B>> {
        self.next += 1;
        catch_panic(|| self.load(self.next - 1))?
    }

    /// Where a stream would go on.
    #[doc(hidden)]
    pub fn position(&self) -> Option<StreamPosition> {
        if let Remaining::Streamed(reader) = &self.remaining {
            Some(reader.position())
        } else {
            None
        }
    }

    fn load(&mut self, batch: usize) -> Result<Option<B>> {
        let (rank, world_size, batch_size) = (self.rank, self.world_size, self.loader.batch_size);
        let part_of = |length: usize| {
            let start_of = |rank: usize| length / world_size * rank + rank.min(length % world_size);
            start_of(rank)..start_of(rank + 1)
        };
        let (dataset, indices) = match &mut self.remaining {
            Remaining::Indexed(dataset, indices) => (*dataset, &*indices),
            Remaining::Streamed(reader) => {
                return reader.take(batch_size, &part_of, self.draw.of_batch(batch));
            }
        };
        if let Indices::Sampled(all) = indices {
            let expected = self.loader.batches();
            ensure!(
                all.len() == expected,
                "a sampler must give each epoch the same number of batches, and gave {expected} and {}",
                all.len()
            );
            ensure!(!all[batch].is_empty(), "the sampler gave an empty batch");
            check_indices(&all[batch], dataset.examples())?;
        }
        let request = |batch: usize| match indices {
            Indices::Sampled(all) => {
                (all[batch][part_of(all[batch].len())].to_vec(), self.draw.of_batch(batch))
            }
            Indices::Cut(order) => {
                let start = batch * batch_size;
                let part = part_of(batch_size.min(dataset.examples() - start));
                (part.map(|position| order.at(start + position)).collect(), self.draw)
            }
        };
        let wanted =
            |batch| (batch < self.end).then(|| request(batch)).filter(|(own, _)| !own.is_empty());
        let announced = self.announced.take().filter(|(number, _)| *number == batch);
        let own = announced.map(|(_, request)| request).or_else(|| wanted(batch));
        let part = own.map(|(own, draw)| dataset.batch(&own, draw)).transpose()?;
        if let Some((following, draw)) = wanted(batch + 1) {
            dataset.prefetch(&following, draw);
            self.announced = Some((batch + 1, (following, draw)));
        }
        Ok(part)
    }
}

impl<B: Batch> Iterator for Pass<'_, B> {
    type Item = Result<B>;

    fn next(&mut self) -> Option<Result<B>> {
        loop {
            match self.has_next() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => {
                    // A stream cannot read past what it cannot read.
                    self.end = 0;
                    return Some(Err(error));
                }
            }
            if let Some(part) = self.next_part().transpose() {
                return Some(part);
            }
        }
    }
}
