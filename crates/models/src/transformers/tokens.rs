//! A batch without its padding.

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

/// What the blocks share in one forward pass.
pub(super) struct Pass<'a> {
    pub(super) train: bool,
    pub(super) lengths: &'a [usize],
    /// The cosines and sines of rotary positions.
    pub(super) angles: Option<[Tensor; 2]>,
    pub(super) cache: Option<&'a mut Cache>,
}
