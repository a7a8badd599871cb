mod head;
mod packed;

use std::ffi::CStr;
use std::ops::Range;

use super::autograd::{Inputs, Node, Operation, apply};
use super::matrix::{Matrix, MatrixMut};
use super::memory::{dims, empty, read};
use super::simd::Vector;
use super::threads::for_each;
use crate::Tensor;
use head::Head;
pub use packed::{AttentionSpec, packed_attention};

/// Scaled dot-product attention of a sequence to itself, with its heads joined: `[N, T, width]`.
///
/// `projections` is `[N, T, 3 × width]`: the queries, keys and values, as one linear layer gives
/// them. If it is `causal`, a position attends only to itself and to earlier ones.
pub fn self_attention(projections: &Tensor, heads: i64, causal: bool) -> Tensor {
    apply(Attention { heads, causal }, [Some(projections)])
}

/// libtorch's fused attention, on queries, keys and values of `[N, T, width]`.
///
/// It takes strided inputs and keeps their layout, so splitting and joining the heads copies nothing.
pub fn attend(
    projections: [&Tensor; 3],
    heads: i64,
    mask: Option<&Tensor>,
    causal: bool,
    dropout: f64,
) -> Tensor {
    let [queries, keys, values] = projections.map(|projection| split_heads(projection, heads));
    let (scale, grouped) = (None, false);
    Tensor::scaled_dot_product_attention(
        &queries, &keys, &values, mask, dropout, causal, scale, grouped,
    )
    .transpose(1, 2)
    .flatten(2, -1)
}

fn split_heads(projection: &Tensor, heads: i64) -> Tensor {
    projection.unflatten(-1, [heads, -1]).transpose(1, 2)
}

struct Attention {
    heads: i64,
    causal: bool,
}

impl Operation<1> for Attention {
    const NAME: &CStr = c"FusedAttentionBackward";

    /// Spelt out, since libtorch's fused attention has no second derivative.
    fn reference(&self, inputs: Inputs<1>) -> Tensor {
        let parts = inputs[0].chunk(3, -1);
        let [queries, keys, values] = [0, 1, 2].map(|part| split_heads(&parts[part], self.heads));
        let scale = (queries.size()[3] as f64).sqrt().recip();
        let mut scores = queries.matmul(&keys.transpose(2, 3)) * scale;
        if self.causal {
            scores = scores.masked_fill(&scores.ones_like().triu(1).ne(0), f64::NEG_INFINITY);
        }
        scores.softmax(-1, None).matmul(&values).transpose(1, 2).flatten(2, -1)
    }

    fn fall_back(&self, inputs: Inputs<1>) -> Tensor {
        let parts = inputs[0].chunk(3, -1);
        attend([&parts[0], &parts[1], &parts[2]], self.heads, None, self.causal, 0.0)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<1>) -> Option<(Tensor, Vec<Tensor>)> {
        let [count, length, packed] = dims(&inputs[0])?;
        let heads = usize::try_from(self.heads).ok().filter(|&heads| heads > 0)?;
        if heads > packed || packed % (3 * heads) != 0 {
            return None;
        }
        let (projections, width) = (read(&inputs[0]), packed / 3);
        let mut out = empty([count, length, width]);
        // Each query's largest score, and the reciprocal of its sum of weights.
        let mut scales = empty([count, heads, length, 2]);

        let outs = MatrixMut::new(&mut out, width).into_blocks(length, width / heads);
        for_each::<V, _>(
            outs.zip(scales.as_chunks_mut::<2>().0.chunks_exact_mut(length)),
            #[inline(always)]
            |((positions, columns, out), scales)| {
                self.head(Matrix::new(&projections, packed), positions, columns)
                    .forward::<V>(out, scales);
            },
        );
        Some((out.into_tensor(), vec![scales.into_tensor()]))
    }

    fn backward<V: Vector>(&self, node: &Node<1>, grad: &Tensor) -> [Option<Tensor>; 1] {
        let Some([count, length, width]) = dims(grad) else { return [None] };
        let (projections, scales, grad) = (read(&node.input(0)), read(&node.saved(0)), read(grad));
        let (mut out, heads) = (empty([count, length, 3 * width]), self.heads as usize);

        let mut parts = MatrixMut::new(&mut out, 3 * width).into_bands(width);
        let [queries, keys, values] =
            [(); 3].map(|()| parts.next().expect("three bands").into_blocks(length, width / heads));
        drop(parts);
        let tasks = queries.zip(keys.zip(values));
        for_each::<V, _>(
            tasks.zip(scales.as_chunks::<2>().0.chunks_exact(length)),
            #[inline(always)]
            |(((positions, columns, queries), ((.., keys), (.., values))), scales)| {
                let grad = Matrix::new(&grad, width).slice_rows(positions.clone());
                let head =
                    self.head(Matrix::new(&projections, 3 * width), positions, columns.clone());
                head.backward::<V>(
                    grad.slice_columns(columns),
                    scales,
                    [queries, keys, values],
                    true,
                );
            },
        );
        [Some(out.into_tensor())]
    }
}

impl Attention {
    fn head<'a>(
        &self,
        all: Matrix<'a>,
        positions: Range<usize>,
        columns: Range<usize>,
    ) -> Head<'a> {
        let (sequence, width) = (all.slice_rows(positions), all.columns() / 3);
        let [queries, keys, values] = [0, width, 2 * width]
            .map(|start| sequence.slice_columns(start + columns.start..start + columns.end));
        Head { queries, keys, values, causal: self.causal, dropout: None }
    }
}
