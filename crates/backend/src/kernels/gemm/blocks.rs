//! One thread's product, in blocks that fit its caches.

use super::pack::{IN_PLACE, STRIP_STRIDE, pack_strips};
use super::{Addend, Epilogue, Matrix, MatrixMut, Panels, Product, ROWS, multiply_panels};
use crate::kernels::activation::gelu_in_place;
use crate::kernels::memory::{CACHE_LINE, Scratch};
use crate::kernels::simd::Vector;
use crate::kernels::threads::{even_size, pieces};
use crate::vector_unit::prefetch;

/// The floats of `right` that stay in the second cache: half of the smallest in common use, which
/// is twice as large on processors with AVX-512.
pub(super) const fn cached<V: Vector>() -> usize {
    if V::LANES == 16 { 128 * 1024 } else { 64 * 1024 }
}

/// The most columns of `left` whose strip stays in the first cache.
const DEPTH: usize = 256;

/// The rows of `left` that are packed at once.
const BAND: usize = 8 * ROWS;

impl Product<'_> {
    /// Computes it on this thread.
    pub(in crate::kernels) fn run<V: Vector>(self) {
        self.run_with::<V>(None);
    }

    /// Whether it is a deep linear layer whose rows fill vectors much better than its columns do.
    fn is_quicker_transposed<V: Vector>(&self) -> bool {
        let (rows, columns) = (self.out.rows(), self.out.columns());
        let work = |rows: usize, columns: usize| rows * columns.div_ceil(V::LANES);
        (self.right.is_transposed() && !self.left.is_transposed() && self.gelu.is_none())
            && matches!(self.epilogue.addend, Addend::None)
            && self.left.columns() >= DEPTH
            && rows <= Panels::<V>::WIDTH
            && columns >= V::LANES
            && 8 * work(columns, rows) <= 7 * work(rows, columns)
    }

    /// Each result has the same terms in the same order, so it does not depend on the batch's size.
    fn run_transposed<V: Vector>(mut self) {
        let (rows, columns) = (self.out.rows(), self.out.columns());
        let mut turned = Scratch::new(columns * rows);
        for (column, values) in turned.chunks_exact_mut(rows).enumerate() {
            values.fill(self.epilogue.bias.map_or(-0.0, |bias| bias[column]));
        }
        let out = MatrixMut::new(&mut turned, rows);
        Product::new(self.right.transposed(), self.left.transposed(), out)
            .with_epilogue(Epilogue { relu: self.epilogue.relu, ..Epilogue::summing(false) })
            .run_in_blocks::<V>(None);
        for row in 0..rows {
            for (out, values) in self.out.row(row).iter_mut().zip(turned.chunks_exact(rows)) {
                *out = values[row];
            }
        }
    }

    /// `panels` is all of `right`, if that is packed already.
    pub(super) fn run_with<V: Vector>(self, panels: Option<Panels<'_, V>>) {
        match panels.is_none() && self.is_quicker_transposed::<V>() {
            true => self.run_transposed::<V>(),
            false => self.run_in_blocks(panels),
        }
    }

    fn run_in_blocks<V: Vector>(mut self, panels: Option<Panels<'_, V>>) {
        let (rows, columns, depth) = (self.out.rows(), self.out.columns(), self.left.columns());
        let block_depth = even_size(depth, DEPTH, 8).min(depth);
        // If all of `left` fits the nearest cache, so should each block of `right`, unpacked.
        let is_short = rows * depth <= IN_PLACE && !self.right.is_transposed();
        let capacity = if is_short { IN_PLACE } else { cached::<V>() };
        let width = even_size(columns, capacity / block_depth, Panels::<V>::WIDTH);
        let mut memory = None;

        for columns in pieces(columns, width) {
            for terms in pieces(depth, block_depth) {
                let unpacked = self.right.slice_rows(terms.clone()).slice_columns(columns.clone());
                let packed = panels.map(|panels| panels.block(terms.clone(), columns.clone()));
                let right = match packed.or_else(|| Panels::in_place(unpacked)) {
                    Some(right) => right,
                    None => {
                        let memory =
                            memory.get_or_insert_with(|| Scratch::new(block_depth * width));
                        Panels::pack(unpacked, memory)
                    }
                };
                let is_last = terms.end == depth;
                let epilogue = match terms.start {
                    0 => self.epilogue.block(0..rows, columns.clone()),
                    _ => Epilogue::summing(false),
                };
                let epilogue = Epilogue { relu: self.epilogue.relu && is_last, ..epilogue };
                let left = self.left.slice_columns(terms);
                let mut out = self.out.block(0..rows, columns.clone());

                let Some(slopes) = self.gelu.as_mut().filter(|_| is_last) else {
                    multiply_block(left, right, out, epilogue);
                    continue;
                };
                for strip in pieces(rows, ROWS) {
                    let epilogue = epilogue.block(strip.clone(), 0..columns.len());
                    let left = left.slice_rows(strip.clone());
                    multiply_block(left, right, out.slice_rows(strip.clone()), epilogue);
                    for row in strip {
                        let slopes = slopes.as_mut().map(|all| &mut all.row(row)[columns.clone()]);
                        gelu_in_place::<V>(out.row(row), slopes);
                    }
                }
            }
        }
    }
}

fn multiply_block<V: Vector>(
    left: Matrix,
    right: Panels<V>,
    mut out: MatrixMut,
    epilogue: Epilogue,
) {
    // Columns that are close together, few or read only once gain nothing from a copy.
    let (depth, stride) = (left.columns(), left.stride());
    let is_scattered = stride * depth > 2 * IN_PLACE && (depth > 96 || stride.is_multiple_of(128));
    if !left.is_transposed() || !is_scattered || out.columns() <= Panels::<V>::WIDTH {
        return multiply_panels(left, right, out, epilogue);
    }
    let mut memory = Scratch::new(BAND / ROWS * left.columns() * STRIP_STRIDE);
    for band in pieces(out.rows(), BAND) {
        let strips = V::run(
            #[inline(always)]
            || pack_strips(left.slice_rows(band.clone()), &mut memory),
        );
        let mut ahead = pieces(depth, depth.div_ceil(BAND / ROWS));
        for (strip, top) in strips.zip(band.clone().step_by(ROWS)) {
            // Each strip fetches its share of the next band, whose columns lie far apart.
            for column in ahead.next().unwrap_or_default() {
                for row in (band.end..=band.end + BAND).step_by(CACHE_LINE) {
                    prefetch(left.values().as_ptr().wrapping_add(column * stride + row));
                }
            }
            let rows = top..top + strip.rows();
            let epilogue = epilogue.block(rows.clone(), 0..out.columns());
            multiply_panels(strip, right, out.slice_rows(rows), epilogue);
        }
    }
}
