mod pass;

use std::fmt;

use gradkiln_backend::Device;
use gradkiln_inputs::{bail, ensure};

pub use pass::Pass;
use pass::{Indices, Remaining};

use crate::order::Order;
use crate::stream::{Stream, StreamPosition};
use crate::{Batch, Dataset, Draw, Result, Sampler};

/// Cuts a data set or a stream into batches, epoch by epoch.
///
/// It has no state: an epoch's batches follow from the seed and the epoch's number.
pub struct Loader<B> {
    source: Source<B>,
    batch_size: usize,
    seed: Option<u64>,
    drop_last: bool,
}

enum Source<B> {
    /// With its sampler, if it has one, and that sampler's number of batches.
    Dataset(Box<dyn Dataset<Batch = B>>, Option<(Box<dyn Sampler>, usize)>),
    Stream(Stream<B>),
}

gradkiln_backend::debug_fields!([B] Loader<B> { batch_size, seed, drop_last });

impl<B: Batch> Loader<B> {
    /// Batches of `batch_size` examples in order. The last may be shorter.
    pub fn new(dataset: impl Dataset<Batch = B> + 'static, batch_size: usize) -> Result<Self> {
        Self::of(Source::Dataset(Box::new(dataset), None), batch_size)
    }

    /// The batches that `sampler` chooses. [`shuffled`](Self::shuffled) gives it another seed than 0.
    pub fn with_sampler(
        dataset: impl Dataset<Batch = B> + 'static,
        sampler: impl Sampler + 'static,
    ) -> Result<Self> {
        sampler.check(dataset.examples())?;
        let batches = sampler.batches(Draw::default());
        let Some(largest) = batches.iter().map(Vec::len).max() else {
            bail!("the sampler gives no batch")
        };
        Self::of(
            Source::Dataset(Box::new(dataset), Some((Box::new(sampler), batches.len()))),
            largest,
        )
    }

    /// Batches of `batch_size` examples from a stream, whose length is not known.
    pub fn streamed(stream: Stream<B>, batch_size: usize) -> Result<Self> {
        Self::of(Source::Stream(stream), batch_size)
    }

    fn of(source: Source<B>, batch_size: usize) -> Result<Self> {
        ensure!(batch_size > 0, "the batch size must be at least 1");
        Ok(Self { source, batch_size, seed: None, drop_last: false })
    }

    /// Takes each epoch in a new order. The seed also drives the data set's augmentation.
    #[must_use]
    pub fn shuffled(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Leaves out each epoch's last batch if it is short. A sampler's batches are all kept.
    #[must_use]
    pub fn drop_last(self) -> Self {
        Self { drop_last: true, ..self }
    }

    /// Moves the data to `device`, if that is a GPU and the data takes under a quarter of its free
    /// memory. Batches are then gathered and augmented there, and are the same as before.
    pub fn to_device(self, device: Device) -> Result<Self> {
        let Source::Dataset(dataset, sampler) = self.source else { return Ok(self) };
        Ok(Self {
            source: Source::Dataset(dataset.to_device(device)?.unwrap_or(dataset), sampler),
            ..self
        })
    }

    /// Changes the batch size, unless a sampler decides it.
    pub fn set_batch_size(&mut self, batch_size: usize) -> Result<()> {
        ensure!(batch_size > 0, "the batch size must be at least 1");
        ensure!(
            !matches!(self.source, Source::Dataset(_, Some(_))),
            "its sampler decides this loader's batch size"
        );
        self.batch_size = batch_size;
        Ok(())
    }

    /// Whether it reads a [`Stream`].
    pub fn is_stream(&self) -> bool {
        matches!(self.source, Source::Stream(_))
    }

    /// The number of examples in the data set, or 0 for a stream.
    pub fn examples(&self) -> usize {
        if let Source::Dataset(dataset, _) = &self.source { dataset.examples() } else { 0 }
    }

    /// The number of examples in a batch that is not short.
    pub fn batch_size(&self) -> usize {
        self.batch_size
    }

    /// The number of batches in an epoch, or `usize::MAX` for a stream.
    pub fn batches(&self) -> usize {
        match &self.source {
            Source::Dataset(_, Some((_, batches))) => *batches,
            Source::Dataset(..) if self.drop_last => self.examples() / self.batch_size,
            Source::Dataset(..) => self.examples().div_ceil(self.batch_size),
            Source::Stream(_) => usize::MAX,
        }
    }

    /// Everything that decides its batches, for telling two loaders apart.
    #[doc(hidden)]
    pub fn identity(&self) -> LoaderIdentity {
        let checksum = match &self.source {
            Source::Dataset(dataset, None) => dataset.fingerprint(),
            Source::Dataset(dataset, Some((sampler, _))) => {
                let indices = sampler.batches(Draw::default()).into_iter().flatten();
                let add = |digest, index: usize| {
                    crc32c::crc32c_append(digest, &(index as u64).to_le_bytes())
                };
                Some(indices.fold(dataset.fingerprint().unwrap_or(0), add))
            }
            Source::Stream(stream) => Some(stream.fingerprint(self.drop_last)),
        };
        LoaderIdentity {
            examples: self.examples(),
            checksum,
            batches: self.batches(),
            batch_size: self.batch_size,
            shuffle_seed: self.seed,
        }
    }

    /// The batches of one epoch.
    pub fn epoch(&self, epoch: u64) -> Pass<'_, B> {
        self.epoch_from(epoch, None)
    }

    /// A stream goes on from `position`, and reads nothing of what came before.
    #[doc(hidden)]
    pub fn epoch_from(&self, epoch: u64, position: Option<StreamPosition>) -> Pass<'_, B> {
        let draw = Draw::new(self.seed.unwrap_or(0), epoch);
        let remaining = match &self.source {
            Source::Dataset(dataset, sampler) => {
                let indices = match (sampler, self.seed) {
                    (Some((sampler, _)), _) => Indices::Sampled(sampler.batches(draw)),
                    (None, Some(_)) => {
                        Indices::Cut(Order::shuffled(self.examples(), draw.random("shuffle", 0)))
                    }
                    (None, None) => Indices::Cut(Order::Sequential),
                };
                Remaining::Indexed(&**dataset, indices)
            }
            Source::Stream(stream) => Remaining::Streamed(stream.read(
                draw,
                self.seed.is_some(),
                position.unwrap_or_default(),
            )),
        };
        Pass::new(self, draw, remaining)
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
        let (examples, batches) = match self.batches {
            usize::MAX => ("a stream".into(), String::new()),
            batches => (format!("{} examples", self.examples), format!("{batches} ")),
        };
        write!(out, "{examples}")?;
        if let Some(checksum) = self.checksum {
            write!(out, " (checksum {checksum:08x})")?;
        }
        write!(out, " in {batches}batches of {}, ", self.batch_size)?;
        match self.shuffle_seed {
            Some(seed) => write!(out, "shuffled by seed {seed}"),
            None => write!(out, "in order"),
        }
    }
}
