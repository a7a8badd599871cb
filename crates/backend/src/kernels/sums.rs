//! Sums over rows, in an order that does not depend on which thread takes which.

use super::matrix::MatrixMut;
use super::memory::empty;
use super::simd::Vector;
use super::threads::{for_each, task_rows};
use crate::Tensor;

/// The rows of one task that leaves a partial sum for each of `width` columns.
pub(super) fn summed_rows(width: usize) -> usize {
    task_rows(width).max(32)
}

/// Writes the sum of the matrices in `parts` to `out`, or adds it.
pub(super) fn add_up<V: Vector>(parts: &[f32], mut out: MatrixMut, adds: bool) {
    let (rows, columns) = (out.rows(), out.columns());
    V::run(
        #[inline(always)]
        || {
            for row in 0..rows {
                let out = out.row(row);
                if !adds {
                    out.fill(0.0);
                }
                for part in parts.chunks_exact(rows * columns) {
                    add_row::<V>(&part[row * columns..][..columns], out);
                }
            }
        },
    );
}

#[inline(always)]
pub(super) fn add_row<V: Vector>(row: &[f32], sums: &mut [f32]) {
    let sums = &mut sums[..row.len()];
    let whole = row.len() - row.len() % V::LANES;
    for at in V::steps(whole) {
        V::load(row, at).add_into(sums, at);
    }
    // A masked load has to wait for the masked store before it, which a scalar one does not.
    for (sum, value) in sums[whole..].iter_mut().zip(&row[whole..]) {
        *sum += value;
    }
}

/// Adds each row of `values` to `sums`, on this thread.
pub(super) fn add_columns<V: Vector>(values: &[f32], sums: &mut [f32]) {
    const CHAINS: usize = 4;
    let width = sums.len();
    V::run(
        #[inline(always)]
        || {
            // A few rows at a time stay in the nearest cache while each vector of them is summed.
            for rows in values.chunks(32 * width) {
                for at in V::steps(width) {
                    // Lanes past the end of a row read the next, and are not stored.
                    let (mut chains, mut start) = ([V::zero(); CHAINS], at);
                    while start < rows.len() {
                        for chain in &mut chains {
                            *chain = *chain + V::load(rows, start.min(rows.len()));
                            start += width;
                        }
                    }
                    ((chains[0] + chains[1]) + (chains[2] + chains[3])).add_into(sums, at);
                }
            }
        },
    );
}

/// The sum of all rows of `width` in `values`.
pub(super) fn column_sums<V: Vector>(values: &[f32], width: usize) -> Tensor {
    let chunks = values.chunks(summed_rows(width) * width);
    let mut parts = vec![0.0; chunks.len() * width];
    for_each::<V, _>(chunks.zip(parts.chunks_exact_mut(width)), |(rows, sums)| {
        add_columns::<V>(rows, sums)
    });
    total::<V>(&parts, width)
}

/// The sum of the tasks' partial sums.
pub(super) fn total<V: Vector>(parts: &[f32], width: usize) -> Tensor {
    let mut sums = empty([width]);
    add_up::<V>(parts, MatrixMut::new(&mut sums, width), false);
    sums.into_tensor()
}

#[inline(always)]
pub(super) fn dot<V: Vector>(left: &[f32], right: &[f32]) -> f32 {
    let mut sum = V::zero();
    for at in V::steps(left.len()) {
        sum = V::load(left, at).mul_add(V::load(right, at), sum);
    }
    sum.sum()
}
