//! The attention of one head within one sequence.

use std::ops::Range;

use crate::kernels::dropout::Mask;
use crate::kernels::gemm::{Epilogue, Panels, ROWS, multiply_panels};
use crate::kernels::matrix::{Matrix, MatrixMut};
use crate::kernels::memory::{Scratch, padded_stride};
use crate::kernels::simd::Vector;
use crate::kernels::softmax::{largest, weights};
use crate::kernels::threads::pieces;

/// The queries whose weights are worked out together. Fewer skip more of a causal matrix.
const BLOCK: usize = 2 * ROWS;

/// The queries whose weights the backward pass holds, so that its memory is linear in the length.
const SLAB: usize = 22 * BLOCK;

pub(super) struct Head<'a> {
    pub(super) queries: Matrix<'a>,
    pub(super) keys: Matrix<'a>,
    pub(super) values: Matrix<'a>,
    pub(super) causal: bool,
    /// With the mask's row for the first query.
    pub(super) dropout: Option<(Mask, usize)>,
}

fn scratch_for<V: Vector>(matrix: Matrix) -> Scratch {
    Scratch::new(Panels::<V>::packed_len(matrix.rows(), matrix.columns()))
}

fn product<V: Vector>(left: Matrix, right: Panels<V>, out: MatrixMut) {
    multiply_panels(left, right, out, Epilogue::default());
}

impl Head<'_> {
    #[inline(always)]
    fn scale(&self) -> f32 {
        (self.keys.columns() as f32).sqrt().recip()
    }

    #[inline(always)]
    fn drop_out(&self, query: usize, row: &mut [f32]) {
        if let Some((mask, first)) = self.dropout {
            mask.apply(first + query, &mut row[..self.visible(query + 1)]);
        }
    }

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
    pub(super) fn forward<V: Vector>(&self, mut out: MatrixMut, scales: &mut [[f32; 2]]) {
        let (length, depth) = (self.keys.rows(), self.keys.columns());
        let operands = [self.keys.transposed(), self.values];
        let [mut for_keys, mut for_values] = operands.map(scratch_for::<V>);
        let keys = Panels::<V>::pack(operands[0], &mut for_keys);
        let values = Panels::<V>::pack(operands[1], &mut for_values);
        let (stride, scale) = (padded_stride(length), self.scale());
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
                    let weight = weights::<V>(&row[..own], at.min(own), scales[query][0], scale);
                    sum = sum + weight;
                    weight.store(row, at);
                }
                scales[query][1] = sum.sum().recip();
                self.drop_out(query, row);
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

    /// Unless it `is_first` of the heads that share keys and values, it adds to their gradients.
    #[inline(always)]
    pub(super) fn backward<V: Vector>(
        &self,
        grad: Matrix,
        scales: &[[f32; 2]],
        outs: [MatrixMut; 3],
        is_first: bool,
    ) {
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
        let size = length.min(SLAB) * stride;
        let (all_weights, all_slopes) = (&mut *Scratch::new(size), &mut *Scratch::new(size));

        // The last slab comes first, as it sees every key.
        for first in (0..length).step_by(SLAB).rev() {
            let end = length.min(first + SLAB);
            for block in pieces(end, BLOCK).skip(first / BLOCK) {
                let (seen, offset) = (self.visible(block.end), (block.start - first) * stride);
                let (scores, slopes) = (&mut all_weights[offset..], &mut all_slopes[offset..]);
                self.score(self.queries, keys_across, block.clone(), scores);
                self.score(grad, values_across, block.clone(), slopes);
                let rows = scores.chunks_exact_mut(stride).zip(slopes.chunks_exact_mut(stride));
                for (query, (scores, slopes)) in block.clone().zip(rows) {
                    self.drop_out(query, slopes);
                    self.through_softmax::<V>(query, scales[query], seen, scores, slopes);
                    self.drop_out(query, scores);
                }
                let slopes = Matrix::strided(slopes, block.len(), seen, stride);
                product(slopes, keys.block(0..seen, 0..depth), query_grads.slice_rows(block));
            }

            let sum = Epilogue::summing(is_first && end == length);
            for block in pieces(self.visible(end), BLOCK) {
                let start = if self.causal { block.start.max(first) } else { first };
                for (left, right, out) in [
                    (&*all_weights, grads, &mut value_grads),
                    (&*all_slopes, queries, &mut key_grads),
                ] {
                    let left = Matrix::strided(left, end - first, length, stride);
                    let left = left.slice_rows(start - first..end - first).transposed();
                    let (right, out) =
                        (right.block(start..end, 0..depth), out.slice_rows(block.clone()));
                    multiply_panels(left.slice_rows(block.clone()), right, out, sum);
                }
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
        let (own, scale, mut mean) = (self.visible(query + 1), self.scale(), V::zero());
        for at in V::steps(seen) {
            let weight = weights::<V>(&scores[..own], at.min(own), top, scale).scale(inverse_sum);
            mean = weight.mul_add(V::load(&slopes[..own], at.min(own)), mean);
            weight.store(scores, at);
        }
        let mean = V::splat(mean.sum());
        for at in V::steps(seen) {
            let slope = V::load(&slopes[..own], at.min(own)) - mean;
            (slope * V::load(scores, at)).scale(scale).store(slopes, at);
        }
    }
}
