//! Examples that are read in order from shards, whose lengths nobody knows.
//!
//! The shuffle buffer is filled, shuffled and emptied as a whole. So a position is a few numbers, and
//! resuming reads one buffer again, where a sliding buffer would have to be stored in each checkpoint.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gradkiln_inputs::{self as inputs, ensure};
use serde::{Deserialize, Serialize};

use crate::order::Order;
use crate::{Draw, Result};

/// Shards of examples, for [`Loader::streamed`](crate::Loader::streamed).
///
/// A shuffled loader takes the shards in a new order in each epoch, reads several in turn, and shuffles a
/// buffer of their examples. Every process reads all examples, and collates only its own.
pub struct Stream<B> {
    shards: Box<dyn Shards<B>>,
    mixing: Mixing,
    digest: u32,
}

gradkiln_backend::debug_fields!([B] Stream<B> { mixing });

#[derive(Clone, Copy, Debug)]
struct Mixing {
    shards: usize,
    open_shards: usize,
    buffer: usize,
}

impl<B: 'static> Stream<B> {
    /// `read` gives the examples of a shard by its number, the same each time, and `collate` makes a batch of some.
    pub fn new<E: 'static, I: Iterator<Item = Result<E>> + 'static>(
        shards: usize,
        read: impl Fn(usize) -> Result<I> + Send + 'static,
        collate: impl Fn(Vec<E>, Draw) -> Result<B> + Send + 'static,
    ) -> Self {
        let read = Box::new(move |shard| Ok(Box::new(read(shard)?) as Examples<E>));
        let shards_of = Box::new(Functions { read, collate: Box::new(collate) });
        Self {
            shards: shards_of,
            mixing: Mixing { shards, open_shards: 8, buffer: 10_000 },
            digest: 0,
        }
    }

    /// Each file is a shard. An error names its file, and a resumed fit notices other names or sizes.
    pub fn of_files<E: 'static, I: Iterator<Item = Result<E>> + 'static>(
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        read: impl Fn(&Path) -> Result<I> + Send + 'static,
        collate: impl Fn(Vec<E>, Draw) -> Result<B> + Send + 'static,
    ) -> Result<Self> {
        let (mut paths, mut digest) = (Vec::from_iter(paths.into_iter().map(Into::into)), 0);
        // A folder lists its files in another order on each machine.
        paths.sort();
        for path in &paths {
            let metadata = path.metadata().map_err(inputs::Error::unreadable(path))?;
            let name = path.file_name().unwrap_or_default().display();
            digest =
                crc32c::crc32c_append(digest, format!("{name}/{}/", metadata.len()).as_bytes());
        }
        let count = paths.len();
        let read = move |shard: usize| {
            let path = paths[shard].clone();
            let examples =
                read(&path).map_err(|cause| inputs::Error::bad_file(&path, cause.to_string()))?;
            Ok(examples.zip(1_u64..).map(move |(example, number)| {
                Ok(example.map_err(|cause| {
                    inputs::Error::bad_file(&path, format!("example {number}: {cause}"))
                })?)
            }))
        };
        Ok(Self { digest, ..Self::new(count, read, collate) })
    }
}

impl<B> Stream<B> {
    /// The examples that are held in memory and shuffled together, rounded up to whole batches. The default is 10,000.
    #[must_use]
    pub fn shuffle_buffer(mut self, examples: usize) -> Self {
        self.mixing.buffer = examples.max(1);
        self
    }

    /// The shards that are read in turn. The default is 8.
    #[must_use]
    pub fn open_shards(mut self, shards: usize) -> Self {
        self.mixing.open_shards = shards.max(1);
        self
    }

    pub(crate) fn fingerprint(&self, drops_last: bool) -> u32 {
        let Mixing { shards, open_shards, buffer } = self.mixing;
        crc32c::crc32c_append(
            self.digest,
            format!("{shards} {open_shards} {buffer} {drops_last}").as_bytes(),
        )
    }

    pub(crate) fn read(
        &self,
        draw: Draw,
        shuffles: bool,
        from: StreamPosition,
    ) -> Box<dyn Reader<B> + '_> {
        let mixing = if shuffles {
            self.mixing
        } else {
            Mixing { open_shards: 1, buffer: 1, ..self.mixing }
        };
        self.shards.reader(mixing, shuffles.then_some(draw), from)
    }
}

/// The start of the buffer that holds a stream's next batch. Checkpoints store it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StreamPosition {
    /// The number of the buffer's first batch.
    batch: usize,
    /// How many shards have been opened.
    opened: usize,
    /// Each open shard with the examples that it has given, next in turn first.
    open: Vec<(usize, usize)>,
}

pub(crate) trait Reader<B> {
    /// Moves on to `batch`, and returns its number of examples.
    fn seek(&mut self, batch: usize, batch_size: usize) -> Result<usize>;

    /// Collates a part of that batch, unless the part is empty.
    fn take(
        &mut self,
        batch_size: usize,
        part_of: &dyn Fn(usize) -> Range<usize>,
        draw: Draw,
    ) -> Result<Option<B>>;

    fn position(&self) -> StreamPosition;
}

/// Hides the type of an example.
trait Shards<B>: Send {
    fn reader(
        &self,
        mixing: Mixing,
        shuffle: Option<Draw>,
        from: StreamPosition,
    ) -> Box<dyn Reader<B> + '_>;
}

type Examples<E> = Box<dyn Iterator<Item = Result<E>>>;

struct Functions<E, B> {
    read: Box<dyn Fn(usize) -> Result<Examples<E>> + Send>,
    collate: Box<dyn Fn(Vec<E>, Draw) -> Result<B> + Send>,
}

impl<E, B> Shards<B> for Functions<E, B> {
    fn reader(
        &self,
        mixing: Mixing,
        shuffle: Option<Draw>,
        from: StreamPosition,
    ) -> Box<dyn Reader<B> + '_> {
        let order = shuffle.map_or(Order::Sequential, |draw| {
            Order::shuffled(mixing.shards, draw.random("shards", 0))
        });
        let open = from
            .open
            .iter()
            .map(|&(shard, given)| OpenShard { shard, given, rest: None })
            .collect();
        let (opened, batch) = (from.opened, from.batch);
        Box::new(Buffered {
            functions: self,
            mixing,
            shuffle,
            order,
            opened,
            open,
            buffer: VecDeque::new(),
            batch,
            start: from,
        })
    }
}

struct OpenShard<E> {
    shard: usize,
    given: usize,
    /// `None` until it is read in this launch.
    rest: Option<Examples<E>>,
}

struct Buffered<'a, E, B> {
    functions: &'a Functions<E, B>,
    mixing: Mixing,
    shuffle: Option<Draw>,
    order: Order,
    opened: usize,
    open: VecDeque<OpenShard<E>>,
    buffer: VecDeque<E>,
    /// The number of the batch at the buffer's front.
    batch: usize,
    start: StreamPosition,
}

impl<E, B> Buffered<'_, E, B> {
    fn next_example(&mut self) -> Result<Option<E>> {
        loop {
            while self.open.len() < self.mixing.open_shards && self.opened < self.mixing.shards {
                self.open.push_back(OpenShard {
                    shard: self.order.at(self.opened),
                    given: 0,
                    rest: None,
                });
                self.opened += 1;
            }
            let Some(OpenShard { shard, given, rest }) = self.open.pop_front() else {
                return Ok(None);
            };
            let mut rest = rest.map_or_else(|| self.reopen(shard, given), Ok)?;
            if let Some(example) = rest.next().transpose()? {
                self.open.push_back(OpenShard { shard, given: given + 1, rest: Some(rest) });
                return Ok(Some(example));
            }
        }
    }

    fn reopen(&self, shard: usize, given: usize) -> Result<Examples<E>> {
        ensure!(shard < self.mixing.shards, "the stream has no shard {shard}");
        let mut examples = (self.functions.read)(shard)?;
        if let Some(last) = given.checked_sub(1) {
            let is_there = examples.nth(last).transpose()?.is_some();
            ensure!(is_there, "shard {shard} has changed: it had at least {given} examples");
        }
        Ok(examples)
    }

    fn fill(&mut self, batch_size: usize) -> Result<()> {
        let open = self.open.iter().map(|it| (it.shard, it.given)).collect();
        self.start = StreamPosition { batch: self.batch, opened: self.opened, open };
        let length = self.mixing.buffer.div_ceil(batch_size).saturating_mul(batch_size);
        while self.buffer.len() < length
            && let Some(example) = self.next_example()?
        {
            self.buffer.push_back(example);
        }
        if let Some(draw) = self.shuffle {
            draw.random("buffer", self.batch).shuffle(self.buffer.make_contiguous());
        }
        Ok(())
    }
}

impl<E, B> Reader<B> for Buffered<'_, E, B> {
    fn seek(&mut self, batch: usize, batch_size: usize) -> Result<usize> {
        loop {
            if self.buffer.is_empty() {
                self.fill(batch_size)?;
            }
            let length = self.buffer.len().min(batch_size);
            if self.batch >= batch || length == 0 {
                return Ok(length);
            }
            self.buffer.drain(..length);
            self.batch += 1;
        }
    }

    fn take(
        &mut self,
        batch_size: usize,
        part_of: &dyn Fn(usize) -> Range<usize>,
        draw: Draw,
    ) -> Result<Option<B>> {
        let length = self.buffer.len().min(batch_size);
        let part = part_of(length);
        let own = Vec::from_iter(self.buffer.drain(..length).skip(part.start).take(part.len()));
        self.batch += 1;
        (!own.is_empty()).then(|| (self.functions.collate)(own, draw)).transpose()
    }

    fn position(&self) -> StreamPosition {
        self.start.clone()
    }
}
