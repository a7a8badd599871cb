//! What generation keeps from one token to the next.

use std::collections::HashMap;

use gradkiln_backend::Tensor;
use gradkiln_backend::kernels::RowWeights;

/// The keys and values of one sequence so far, for [`Decoder::next_logits`](super::Decoder::next_logits).
///
/// It also holds the weights in the form that is quickest to read, so make a new one when they change.
#[derive(Debug, Default)]
pub struct Cache {
    pub(super) length: usize,
    /// For each block, its keys and its values as `[1, heads, capacity, head_dim]`.
    blocks: HashMap<usize, [Tensor; 2]>,
    pub(super) row_weights: HashMap<usize, RowWeights>,
}

impl Cache {
    /// The number of tokens that it has seen.
    pub fn tokens(&self) -> usize {
        self.length
    }

    /// Stores a block's keys and values `[tokens, heads × head_dim]`, and returns all that it has.
    pub(super) fn append(&mut self, block: usize, new: [&Tensor; 2], head_dim: i64) -> [Tensor; 2] {
        let new = new.map(|rows| rows.unflatten(1, [-1, head_dim]).transpose(0, 1).unsqueeze(0));
        let (start, count) = (self.length as i64, new[0].size()[2]);
        let stored =
            self.blocks.entry(block).or_insert_with(|| new.each_ref().map(Tensor::zeros_like));
        [0, 1].map(|part| {
            let capacity = stored[part].size()[2];
            if start + count > capacity {
                stored[part] = stored[part].constant_pad_nd([0, 0, 0, start + count]).contiguous();
            }
            stored[part].narrow(2, start, count).copy_(&new[part]);
            stored[part].narrow(2, 0, start + count)
        })
    }
}
