//! A linear layer on one row, as in generation. Its time is that of reading the weights.

use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{dims, empty, read};
use super::simd::Vector;
use super::threads::for_each;
use crate::{Kind, Tensor};

/// The rows of the weights that are read side by side.
const TOGETHER: usize = 4;
/// The floats of the weights in one task.
const TASK: usize = 1 << 15;

/// Weights `[outputs, inputs]` that no longer change, for products with one row.
///
/// If `bf16` holds them exactly, as it does most pretrained ones, they are read in that form. That
/// halves the time, and the arithmetic is still `f32`.
#[derive(Debug)]
pub struct RowWeights {
    /// With `are_paired`, each float holds two neighbours in `bf16`.
    values: Tensor,
    are_paired: bool,
}

impl RowWeights {
    /// From a matrix of `f32`.
    pub fn new(weight: &Tensor) -> Self {
        let values = weight.detach().contiguous();
        let may_pair =
            super::are_in_use() && !values.device().is_cuda() && values.size()[1] % 2 == 0;
        let halved = may_pair.then(|| values.to_kind(Kind::BFloat16));
        match halved.filter(|halved| halved.to_kind(Kind::Float).equal(&values)) {
            Some(halved) => Self { values: halved.view_dtype(Kind::Float), are_paired: true },
            None => Self { values, are_paired: false },
        }
    }

    /// `row × weightᵀ`, for a `row` of `[1, inputs]`.
    pub fn apply(&self, row: &Tensor) -> Tensor {
        apply(RowProduct { are_paired: self.are_paired }, [Some(row), Some(&self.values)])
    }
}

struct RowProduct {
    are_paired: bool,
}

impl Operation<2> for RowProduct {
    const NAME: &CStr = c"FusedRowProductBackward";

    fn reference(&self, inputs: Inputs<2>) -> Tensor {
        let kind = if self.are_paired { Kind::BFloat16 } else { Kind::Float };
        inputs[0].matmul(&inputs[1].view_dtype(kind).to_kind(inputs[0].kind()).tr())
    }

    fn forward<V: Vector>(&self, inputs: Inputs<2>) -> Option<(Tensor, Vec<Tensor>)> {
        let ([outputs, width], step) = (dims(&inputs[1])?, 1 + usize::from(self.are_paired));
        if dims(&inputs[0])? != [1, width * step] || inputs.requires_grad() {
            return None;
        }
        let (row, weights, mut out) = (read(&inputs[0]), read(&inputs[1]), empty([1, outputs]));
        let [even, odd] =
            [0, 1].map(|first| Vec::from_iter(row.iter().copied().skip(first).step_by(step)));
        let rows = (TASK / width).max(1).next_multiple_of(TOGETHER);
        for_each::<V, _>(
            out.chunks_mut(rows).zip(weights.chunks(rows * width)),
            #[inline(always)]
            |(out, weights)| {
                for (out, weights) in out.chunks_mut(TOGETHER).zip(weights.chunks(TOGETHER * width))
                {
                    // A short last block reads its last row again.
                    let lines: [_; TOGETHER] = std::array::from_fn(|line| {
                        &weights[line.min(out.len() - 1) * width..][..width]
                    });
                    let mut sums = [V::zero(); TOGETHER];
                    for at in V::steps(width) {
                        let even = V::load(&even, at);
                        let odd = if self.are_paired { V::load(&odd, at) } else { even };
                        for (sum, line) in sums.iter_mut().zip(lines) {
                            let word = V::load(line, at);
                            *sum = match self.are_paired {
                                true => word
                                    .high_half()
                                    .mul_add(odd, word.low_half().mul_add(even, *sum)),
                                false => word.mul_add(even, *sum),
                            };
                        }
                    }
                    for (out, sum) in out.iter_mut().zip(sums) {
                        *out = sum.sum();
                    }
                }
            },
        );
        Some((out.into_tensor(), Vec::new()))
    }

    fn backward<V: Vector>(&self, _: &Node<2>, _: &Tensor) -> [Option<Tensor>; 2] {
        unreachable!("a product that needs a gradient is left to libtorch")
    }
}
