use std::ffi::CStr;
use std::ops::Range;

use super::autograd::{Inputs, Node, Operation, apply};
use super::gemm::{Epilogue, Panels, ROWS, multiply_panels};
use super::matrix::{Matrix, MatrixMut};
use super::memory::{Scratch, dims, empty, padded_stride, read};
use super::simd::Vector;
use super::softmax::{largest, weights};
use super::threads::{for_each, pieces};
use crate::Tensor;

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
pub fn attend(projections: [&Tensor; 3], heads: i64, causal: bool, dropout: f64) -> Tensor {
    let [queries, keys, values] = projections.map(|projection| split_heads(projection, heads));
    let (mask, scale, grouped) = (None::<Tensor>, None, false);
    Tensor::scaled_dot_product_attention(
        &queries, &keys, &values, mask, dropout, causal, scale, grouped,
    )
    .transpose(1, 2)
    .flatten(2, -1)
}

fn split_heads(projection: &Tensor, heads: i64) -> Tensor {
    projection.unflatten(-1, [heads, -1]).transpose(1, 2)
}

/// The backward pass holds a head's whole matrix of weights, so libtorch takes longer sequences.
const MAX_LENGTH: usize = 512;

/// The queries whose weights are worked out together. Fewer skip more of a causal matrix.
const BLOCK: usize = 2 * ROWS;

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
        attend([&parts[0], &parts[1], &parts[2]], self.heads, self.causal, 0.0)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<1>) -> Option<(Tensor, Vec<Tensor>)> {
        let [count, length, packed] = dims(&inputs[0])?;
        let heads = usize::try_from(self.heads).ok().filter(|&heads| heads > 0)?;
        if length > MAX_LENGTH || heads > packed || packed % (3 * heads) != 0 {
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
                head.backward::<V>(grad.slice_columns(columns), scales, [queries, keys, values]);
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
        let scale = (columns.len() as f32).sqrt().recip();
        Head { queries, keys, values, scale, causal: self.causal }
    }
}

/// One head of one sequence.
struct Head<'a> {
    queries: Matrix<'a>,
    keys: Matrix<'a>,
    values: Matrix<'a>,
    scale: f32,
    causal: bool,
}

fn scratch_for<V: Vector>(matrix: Matrix) -> Scratch {
    Scratch::new(Panels::<V>::packed_len(matrix.rows(), matrix.columns()))
}

fn product<V: Vector>(left: Matrix, right: Panels<V>, out: MatrixMut) {
    multiply_panels(left, right, out, Epilogue::default());
}

impl Head<'_> {
    /// How many keys the queries before `end` see.
    #[inline(always)]
    fn visible(&self, end: usize) -> usize {
        if self.causal { end } else { self.keys.rows() }
    }

    /// The scores of a block of queries, in padded rows.
    #[inline(always)]
    fn score<V: Vector>(
        &self,
        left: Matrix,
        right: Panels<V>,
        block: Range<usize>,
        out: &mut [f32],
    ) {
        let (length, stride) = (self.keys.rows(), padded_stride(self.keys.rows()));
        // Whole vectors are quicker to store.
        let seen = self.visible(block.end).next_multiple_of(V::LANES).min(length);
        let out = MatrixMut::strided(out, block.len(), seen, stride);
        product(left.slice_rows(block), right.block(0..left.columns(), 0..seen), out);
    }

    #[inline(always)]
    fn forward<V: Vector>(&self, mut out: MatrixMut, scales: &mut [[f32; 2]]) {
        let (length, depth) = (self.keys.rows(), self.keys.columns());
        let operands = [self.keys.transposed(), self.values];
        let [mut for_keys, mut for_values] = operands.map(scratch_for::<V>);
        let keys = Panels::<V>::pack(operands[0], &mut for_keys);
        let values = Panels::<V>::pack(operands[1], &mut for_values);
        let stride = padded_stride(length);
        let scores = &mut *Scratch::new(BLOCK * stride);

        for block in pieces(length, BLOCK) {
            let seen = self.visible(block.end);
            self.score(self.queries, keys, block.clone(), scores);
            for (query, row) in block.clone().zip(scores.chunks_exact(stride)) {
                scales[query][0] = largest::<V>(&row[..self.visible(query + 1)]);
            }
            for (query, row) in block.clone().zip(scores.chunks_exact_mut(stride)) {
                let (own, mut sum) = (self.visible(query + 1), V::zero());
                for at in V::steps(seen) {
                    let weight =
                        weights::<V>(&row[..own], at.min(own), scales[query][0], self.scale);
                    sum = sum + weight;
                    weight.store(row, at);
                }
                scales[query][1] = sum.sum().recip();
            }
            let weights = Matrix::strided(scores, block.len(), seen, stride);
            product(weights, values.block(0..seen, 0..depth), out.slice_rows(block.clone()));
            for query in block {
                let row = out.row(query);
                for at in V::steps(depth) {
                    V::load(row, at).scale(scales[query][1]).store(row, at);
                }
            }
        }
    }

    #[inline(always)]
    fn backward<V: Vector>(&self, grad: Matrix, scales: &[[f32; 2]], outs: [MatrixMut; 3]) {
        let [mut query_grads, mut key_grads, mut value_grads] = outs;
        let (length, depth) = (self.keys.rows(), self.keys.columns());
        let operands =
            [self.keys.transposed(), self.values.transposed(), self.keys, self.queries, grad];
        let mut memory = operands.map(scratch_for::<V>);
        let mut next = operands.into_iter();
        let [keys_across, values_across, keys, queries, grads] = memory
            .each_mut()
            .map(|memory| Panels::<V>::pack(next.next().expect("one operand each"), memory));
        let stride = padded_stride(length);
        let (all_weights, all_slopes) =
            (&mut *Scratch::new(length * stride), &mut *Scratch::new(length * stride));

        for block in pieces(length, BLOCK) {
            let seen = self.visible(block.end);
            let (scores, slopes) =
                (&mut all_weights[block.start * stride..], &mut all_slopes[block.start * stride..]);
            self.score(self.queries, keys_across, block.clone(), scores);
            self.score(grad, values_across, block.clone(), slopes);
            let rows = scores.chunks_exact_mut(stride).zip(slopes.chunks_exact_mut(stride));
            for (query, (scores, slopes)) in block.clone().zip(rows) {
                self.through_softmax::<V>(query, scales[query], seen, scores, slopes);
            }
            let slopes = Matrix::strided(slopes, block.len(), seen, stride);
            product(slopes, keys.block(0..seen, 0..depth), query_grads.slice_rows(block));
        }

        for block in pieces(length, BLOCK) {
            let seeing = if self.causal { block.start } else { 0 }..length;
            for (left, right, out) in
                [(&*all_weights, grads, &mut value_grads), (&*all_slopes, queries, &mut key_grads)]
            {
                let left = Matrix::strided(left, length, length, stride).slice_rows(seeing.clone());
                let right = right.block(seeing.clone(), 0..depth);
                let left = left.transposed().slice_rows(block.clone());
                product(left, right, out.slice_rows(block.clone()));
            }
        }
    }

    /// Turns a query's scores into weights, and the gradients of those into the scores'.
    #[inline(always)]
    fn through_softmax<V: Vector>(
        &self,
        query: usize,
        [top, inverse_sum]: [f32; 2],
        seen: usize,
        scores: &mut [f32],
        slopes: &mut [f32],
    ) {
        let (own, mut mean) = (self.visible(query + 1), V::zero());
        for at in V::steps(seen) {
            let weight =
                weights::<V>(&scores[..own], at.min(own), top, self.scale).scale(inverse_sum);
            mean = weight.mul_add(V::load(&slopes[..own], at.min(own)), mean);
            weight.store(scores, at);
        }
        let mean = V::splat(mean.sum());
        for at in V::steps(seen) {
            let slope = V::load(&slopes[..own], at.min(own)) - mean;
            (slope * V::load(scores, at)).scale(self.scale).store(slopes, at);
        }
    }
}
