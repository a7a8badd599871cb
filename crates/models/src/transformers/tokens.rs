//! A batch of tokens, without its padding or with it.

use gradkiln_backend::{Device, Tensor};

use super::cache::Cache;

/// Sequences that lie end to end.
#[derive(Default)]
pub(super) struct Tokens {
    pub(super) ids: Vec<i64>,
    pub(super) positions: Vec<i64>,
    pub(super) segments: Vec<i64>,
    /// Where each token was in the padded batch, as if that were flat.
    pub(super) places: Vec<i64>,
    pub(super) lengths: Vec<usize>,
}

impl Tokens {
    /// If `segments_are_apart`, each segment of a row is a sequence of its own.
    pub(super) fn of(batch: &Tensor, segments_are_apart: bool) -> Self {
        let (shape, mut tokens) = (batch.size(), Self::default());
        let (length, channels) = match shape[..] {
            [_, length @ (1..)] => (length as usize, 1),
            [_, 2, length @ (1..)] => (length as usize, 2),
            _ => panic!("a batch of tokens has the shape [N, T] or [N, 2, T], not {shape:?}"),
        };
        let values = Vec::<i64>::try_from(batch.to_device(Device::Cpu).reshape(-1)).unwrap();
        for (index, row) in values.chunks(channels * length).enumerate() {
            let (ids, segments) = row.split_at(length);
            let count = ids.iter().take_while(|&&id| id >= 0).count();
            let is_padded = count > 0 && ids[count..].iter().all(|&id| id < 0);
            assert!(
                is_padded,
                "row {index} of the batch must have its tokens first, and then any padding"
            );
            let segments =
                Vec::from_iter((0..count).map(|at| segments.get(at).copied().unwrap_or(0)));
            for sequence in segments.chunk_by(|a, b| a == b || !segments_are_apart) {
                tokens.lengths.push(sequence.len());
                tokens.positions.extend(0..sequence.len() as i64);
            }
            tokens.ids.extend(&ids[..count]);
            tokens.segments.extend(segments);
            tokens.places.extend((0..count).map(|at| (index * length + at) as i64));
        }
        tokens
    }

    /// One sequence, which goes on from `start` tokens before it.
    pub(super) fn following(start: usize, ids: &[u32]) -> Self {
        Self {
            ids: ids.iter().map(|&id| id.into()).collect(),
            positions: (start as i64..).take(ids.len()).collect(),
            lengths: vec![ids.len()],
            ..Self::default()
        }
    }
}

/// A padded batch as `transformers` takes it. Only tensor operations read it, so it can be exported.
#[derive(Clone, Copy, Debug)]
pub struct Padded<'a> {
    pub(super) ids: &'a Tensor,
    pub(super) mask: &'a Tensor,
    pub(super) types: Option<&'a Tensor>,
}

impl<'a> Padded<'a> {
    /// Both are `i64` `[N, T]`. The mask is 1 for a token, and 0 for the padding on either side.
    pub fn new(input_ids: &'a Tensor, attention_mask: &'a Tensor) -> Self {
        Self { ids: input_ids, mask: attention_mask, types: None }
    }

    /// Which text of a pair each token is of. By default all are of the first.
    #[must_use]
    pub fn token_types(self, types: Option<&'a Tensor>) -> Self {
        Self { types, ..self }
    }
}

/// What the blocks share in one forward pass.
#[derive(Default)]
pub(super) struct Pass<'a> {
    pub(super) train: bool,
    pub(super) lengths: &'a [usize],
    /// For a padded batch, in place of `lengths`: which keys each query sees, as `[N, 1, T or 1, T]`.
    pub(super) mask: Option<Tensor>,
    /// The cosines and sines of rotary positions.
    pub(super) angles: Option<[Tensor; 2]>,
    pub(super) cache: Option<&'a mut Cache>,
}
