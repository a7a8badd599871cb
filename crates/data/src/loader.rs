use std::fmt;

use gradkiln_backend::Device;
use gradkiln_backend::collectives::World;
use gradkiln_backend::internal::catch_panic;
use gradkiln_inputs::ensure;

use crate::order::Order;
use crate::{Batch, Dataset, Draw, Result};

/// Cuts a data set into batches, epoch by epoch.
///
/// It has no state: an epoch's batches follow from the seed and the epoch's number.
pub struct Loader<B> {
    dataset: Box<dyn Dataset<Batch = B>>,
    batch_size: usize,
    seed: Option<u64>,
    drop_last: bool,
}

gradkiln_backend::debug_fields!([B] Loader<B> { batch_size, seed, drop_last });

impl<B: Batch> Loader<B> {
    /// Batches of `batch_size` examples in order. The last may be shorter.
    pub fn new(dataset: impl Dataset<Batch = B> + 'static, batch_size: usize) -> Result<Self> {
        ensure!(batch_size > 0, "the batch size must be at least 1");
        Ok(Self { dataset: Box::new(dataset), batch_size, seed: None, drop_last: false })
    }

    /// Takes each epoch in a new order. The seed also drives the data set's augmentation.
    #[must_use]
    pub fn shuffled(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Leaves out each epoch's last batch if it is short.
    #[must_use]
    pub fn drop_last(self) -> Self {
        Self { drop_last: true, ..self }
    }

    /// Moves the data to `device`, if that is a GPU and the data takes under a quarter of its free
    /// memory. Batches are then gathered and augmented there, and are the same as before.
    pub fn to_device(self, device: Device) -> Result<Self> {
        Ok(Self { dataset: self.dataset.to_device(device)?.unwrap_or(self.dataset), ..self })
    }

    /// The number of examples in the data set.
    pub fn examples(&self) -> usize {
        self.dataset.examples()
    }

    /// The number of examples in a batch that is not short.
    pub fn batch_size(&self) -> usize {
        self.batch_size
    }

    /// The number of batches in an epoch.
    pub fn batches(&self) -> usize {
        if self.drop_last {
            self.examples() / self.batch_size
        } else {
            self.examples().div_ceil(self.batch_size)
        }
    }

    /// Everything that decides its batches, for telling two loaders apart.
    #[doc(hidden)]
    pub fn identity(&self) -> LoaderIdentity {
        LoaderIdentity {
            examples: self.examples(),
            checksum: self.dataset.fingerprint(),
            batches: self.batches(),
            batch_size: self.batch_size,
            shuffle_seed: self.seed,
        }
    }

    /// The batches of one epoch.
    pub fn epoch(&self, epoch: u64) -> Pass<'_, B> {
        let draw = Draw::new(self.seed.unwrap_or(0), epoch);
        let order = match self.seed {
            Some(_) => Order::shuffled(self.examples(), draw.random("shuffle", 0)),
            None => Order::Sequential,
        };
        Pass { loader: self, draw, order, next: 0, end: self.batches(), rank: 0, world_size: 1 }
    }
}

/// Everything that decides a loader's batches. Checkpoints and studies store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "each field is what the loader has under that name")]
pub struct LoaderIdentity {
    pub examples: usize,
    pub checksum: Option<u32>,
    pub batches: usize,
    pub batch_size: usize,
    pub shuffle_seed: Option<u64>,
}

impl fmt::Display for LoaderIdentity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} examples", self.examples)?;
        if let Some(checksum) = self.checksum {
            write!(out, " (checksum {checksum:08x})")?;
        }
        write!(out, " in {} batches of {}, ", self.batches, self.batch_size)?;
        match self.shuffle_seed {
            Some(seed) => write!(out, "shuffled by seed {seed}"),
            None => write!(out, "in order"),
        }
    }
}

/// An iterator over the batches of one epoch.
pub struct Pass<'a, B> {
    loader: &'a Loader<B>,
    draw: Draw,
    order: Order,
    next: usize,
    end: usize,
    rank: usize,
    world_size: usize,
}

gradkiln_backend::debug_fields!([B] Pass<'_, B> { loader, draw, next, end });

impl<B> Pass<'_, B> {
    /// Only these batches of the epoch. The others are never loaded.
    #[must_use]
    pub fn within(self, batches: std::ops::Range<usize>) -> Self {
        Self { next: batches.start, end: self.end.min(batches.end), ..self }
    }

    /// Cuts each batch into as many shards as `world` has processes, and yields only this one's.
    ///
    /// Their lengths differ by one at most, and lower ranks get the longer ones. Nothing is padded,
    /// and a shard that would be empty is left out.
    #[must_use]
    pub fn shared_by(self, world: &World) -> Self {
        Self { rank: world.rank(), world_size: world.size(), ..self }
    }
}

impl<B: Batch> Pass<'_, B> {
    fn indices(&self, batch: usize) -> Option<Vec<usize>> {
        if batch >= self.end {
            return None;
        }
        let start = batch * self.loader.batch_size;
        let length = self.loader.batch_size.min(self.loader.examples() - start);
        let (shard, spare) = (length / self.world_size, length % self.world_size);
        let start_of = |rank: usize| start + shard * rank + rank.min(spare);
        // Only the last batch is shorter, so after an empty shard no other can follow.
        let positions = start_of(self.rank)..start_of(self.rank + 1);
        (!positions.is_empty()).then(|| positions.map(|position| self.order.at(position)).collect())
    }
}

impl<B: Batch> Iterator for Pass<'_, B> {
    type Item = Result<B>;

    fn next(&mut self) -> Option<Result<B>> {
        let indices = self.indices(self.next)?;
        self.next += 1;
        let batch = catch_panic(|| {
            let batch = self.loader.dataset.batch(&indices, self.draw)?;
            if let Some(following) = self.indices(self.next) {
                self.loader.dataset.prefetch(&following, self.draw);
            }
            Ok(batch)
        });
        Some(batch.unwrap_or_else(|panic| Err(panic.into())))
    }
}
