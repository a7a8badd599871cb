//! Weighted sums of a table's rows.

use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, dims, empty, read, read_indices};
use super::simd::Vector;
use super::threads::for_each_row;
use crate::Tensor;

/// Sums the rows of `table` `[R, E]` that `indices` `[.., J]` name, each times its entry of
/// `weights` `[.., J]`, to `[.., E]`. It is `torch.nn.functional.embedding_bag` with `per_sample_weights`.
pub fn embedding_bag(table: &Tensor, indices: &Tensor, weights: &Tensor) -> Tensor {
    apply(EmbeddingBag, [Some(table), Some(indices), Some(weights)])
}

const TABLE: usize = 0;
const INDICES: usize = 1;
const WEIGHTS: usize = 2;

struct EmbeddingBag;

impl Operation<3> for EmbeddingBag {
    const NAME: &CStr = c"FusedEmbeddingBagBackward";
    const INDICES: Option<usize> = Some(INDICES);

    fn reference(&self, inputs: Inputs<3>) -> Tensor {
        let rows = Tensor::embedding(&inputs[TABLE], &inputs[INDICES], -1, false, false);
        (rows * inputs[WEIGHTS].unsqueeze(-1)).sum_dim_intlist(-2, false, None)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<3>) -> Option<(Tensor, Vec<Tensor>)> {
        let ([rows, width], mut shape) = (dims(&inputs[TABLE])?, inputs[INDICES].size());
        let indices = read_indices(&inputs[INDICES]);
        let fits = inputs[WEIGHTS].size() == shape
            && !inputs[WEIGHTS].requires_grad()
            && indices.iter().all(|index| (0..rows as i64).contains(index));
        let terms = std::mem::replace(shape.last_mut().filter(|_| fits)?, width as i64) as usize;

        let [table, weights] = [TABLE, WEIGHTS].map(|index| read(&inputs[index]));
        let mut out = Layout::RowMajor.empty(&shape);
        for_each_row::<V>(
            &mut out,
            width,
            #[inline(always)]
            |bag, out| {
                let (indices, weights) =
                    (&indices[bag * terms..][..terms], &weights[bag * terms..]);
                for at in V::steps(width) {
                    let mut sum = V::zero();
                    for (&index, &weight) in indices.iter().zip(weights) {
                        // Lanes past the end of a row read the next, and are not stored.
                        sum = V::load(&table, index as usize * width + at).scale_add(weight, sum);
                    }
                    sum.store(out, at);
                }
            },
        );
        Some((out.into_tensor(), Vec::new()))
    }

    /// On one thread, as any two bags may share a row.
    fn backward<V: Vector>(&self, node: &Node<3>, grad: &Tensor) -> [Option<Tensor>; 3] {
        let [rows, width] = dims(&node.input(TABLE)).expect("the forward pass checked the shape");
        let (indices, weights) = (read_indices(&node.input(INDICES)), read(&node.input(WEIGHTS)));
        let (grad, mut out) = (read(grad), empty([rows, width]));
        let terms = indices.len() / (grad.len() / width);
        out.fill(0.0);
        V::run(
            #[inline(always)]
            || {
                let bags = indices.chunks_exact(terms).zip(weights.chunks_exact(terms));
                for ((indices, weights), grad) in bags.zip(grad.chunks_exact(width)) {
                    for (&index, &weight) in indices.iter().zip(weights) {
                        let row = &mut out[index as usize * width..][..width];
                        row.iter_mut().zip(grad).for_each(|(sum, grad)| *sum += weight * grad);
                    }
                }
            },
        );
        [Some(out.into_tensor()), None, None]
    }
}
