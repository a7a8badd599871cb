//! The innermost loop, which keeps a tile of the result in registers.
#![allow(unsafe_code)]
#![expect(clippy::needless_range_loop, reason = "constant bounds unroll into registers")]

use super::{Addend, Finish, Matrix, MatrixMut, Panels};
use crate::kernels::memory::LINE;
use crate::kernels::simd::{Vector, prefetch};

/// The rows of a tile.
pub(in crate::kernels) const ROWS: usize = 6;

/// Multiplies operands that fit the cache, on this thread.
pub(in crate::kernels) fn multiply_panels<V: Vector>(
    left: Matrix,
    right: Panels<V>,
    mut out: MatrixMut,
    finish: Finish,
) {
    assert_eq!((left.columns(), out.columns()), right.shape());
    assert_eq!(left.rows(), out.rows());
    for top in (0..out.rows()).step_by(ROWS) {
        let rows = top..out.rows().min(top + ROWS);
        let strip = Strip {
            left: left.some_rows(rows.clone()),
            right,
            finish: finish.block(rows.clone(), 0..out.columns()),
            out: out.some_rows(rows),
        };
        if left.is_transposed() {
            strip.of_any_height::<true>()
        } else {
            strip.of_any_height::<false>()
        }
    }
}

/// One row of tiles. Its rows of `left` stay in the nearest cache while the panels pass by.
struct Strip<'a, V> {
    left: Matrix<'a>,
    right: Panels<'a, V>,
    out: MatrixMut<'a>,
    finish: Finish<'a>,
}

impl<V: Vector> Strip<'_, V> {
    fn of_any_height<const TRANSPOSED: bool>(self) {
        match self.out.rows() {
            1 => self.run::<1, TRANSPOSED>(),
            2 => self.run::<2, TRANSPOSED>(),
            3 => self.run::<3, TRANSPOSED>(),
            4 => self.run::<4, TRANSPOSED>(),
            5 => self.run::<5, TRANSPOSED>(),
            _ => self.run::<ROWS, TRANSPOSED>(),
        }
    }

    fn run<const HEIGHT: usize, const TRANSPOSED: bool>(mut self) {
        V::run(
            #[inline(always)]
            || {
                let (depth, columns) = self.right.shape();
                // Each tile fetches its share of the next strip's rows.
                let share = depth.div_ceil(LINE).div_ceil(columns.div_ceil(Panels::<V>::WIDTH));
                let mut ahead = (0..depth).step_by(LINE);
                for column in (0..columns).step_by(Panels::<V>::WIDTH) {
                    for at in ahead.by_ref().take(if TRANSPOSED { 0 } else { share }) {
                        for row in HEIGHT..2 * HEIGHT {
                            let start = self.left.values().as_ptr();
                            prefetch(start.wrapping_add(row * self.left.stride() + at));
                        }
                    }
                    match (columns - column).div_ceil(V::LANES).min(V::TILE_VECTORS) {
                        1 => self.tile::<HEIGHT, 1, TRANSPOSED>(column),
                        2 => self.tile::<HEIGHT, 2, TRANSPOSED>(column),
                        3 if V::TILE_VECTORS > 2 => self.tile::<HEIGHT, 3, TRANSPOSED>(column),
                        4 if V::TILE_VECTORS > 3 => self.tile::<HEIGHT, 4, TRANSPOSED>(column),
                        _ => unreachable!("a tile has one to four vectors"),
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn tile<const HEIGHT: usize, const VECTORS: usize, const TRANSPOSED: bool>(
        &mut self,
        column: usize,
    ) {
        let (out, out_stride) = (self.out.start().wrapping_add(column), self.out.stride());
        for row in 0..HEIGHT {
            for at in (0..VECTORS * V::LANES).step_by(LINE) {
                prefetch(out.wrapping_add(row * out_stride + at));
                if let Addend::Matrix(addend) = self.finish.addend {
                    let start = addend.values().as_ptr();
                    prefetch(start.wrapping_add(row * addend.stride() + column + at));
                }
            }
        }

        let sums = self.sums::<HEIGHT, VECTORS, TRANSPOSED>(column);
        if column + VECTORS * V::LANES <= self.out.columns() {
            self.write_whole(sums, column);
        } else {
            self.write_edge(sums, column);
        }
    }

    #[inline(always)]
    fn sums<const HEIGHT: usize, const VECTORS: usize, const TRANSPOSED: bool>(
        &self,
        column: usize,
    ) -> [[V; VECTORS]; HEIGHT] {
        const UNROLLED: usize = 4;
        let mut sums = [[V::zero(); VECTORS]; HEIGHT];
        let (depth, panel) = (self.left.columns(), self.right.panel(column));
        for start in 0..depth / UNROLLED {
            for step in 0..UNROLLED {
                self.add_step::<HEIGHT, VECTORS, TRANSPOSED>(
                    &mut sums,
                    panel,
                    start * UNROLLED + step,
                );
            }
        }
        for step in depth - depth % UNROLLED..depth {
            self.add_step::<HEIGHT, VECTORS, TRANSPOSED>(&mut sums, panel, step);
        }
        sums
    }

    /// Adds the product of one column of `left` and one row of `panel`.
    #[inline(always)]
    fn add_step<const HEIGHT: usize, const VECTORS: usize, const TRANSPOSED: bool>(
        &self,
        sums: &mut [[V; VECTORS]; HEIGHT],
        panel: &[f32],
        step: usize,
    ) {
        let (left, stride) = (self.left.values().as_ptr(), self.left.stride());
        let mut right = [V::zero(); VECTORS];
        for vector in 0..VECTORS {
            let at = step * Panels::<V>::WIDTH + vector * V::LANES;
            // SAFETY: `step` is below the depth, and a panel has `WIDTH` floats for each step.
            right[vector] = unsafe { V::read(panel.as_ptr().add(at)) };
        }
        for row in 0..HEIGHT {
            let at = if TRANSPOSED { step * stride + row } else { row * stride + step };
            // SAFETY: `left` has `HEIGHT` rows, and as many columns as the depth.
            let factor = V::splat(unsafe { *left.add(at) });
            for vector in 0..VECTORS {
                sums[row][vector] = factor.mul_add(right[vector], sums[row][vector]);
            }
        }
    }

    #[inline(always)]
    fn write_whole<const HEIGHT: usize, const VECTORS: usize>(
        &mut self,
        mut sums: [[V; VECTORS]; HEIGHT],
        column: usize,
    ) {
        let (out, out_stride) = (self.out.start(), self.out.stride());
        let Finish { bias, addend, relu } = self.finish;
        let addend = match addend {
            Addend::None => None,
            Addend::Output => Some((out.cast_const(), out_stride)),
            Addend::Matrix(addend) => Some((addend.values().as_ptr(), addend.stride())),
        };
        for (start, stride) in [bias.map(|bias| (bias.as_ptr(), 0)), addend].into_iter().flatten() {
            for row in 0..HEIGHT {
                for vector in 0..VECTORS {
                    let at = row * stride + column + vector * V::LANES;
                    // SAFETY: `Finish::block` gave both the shape of `out`, which holds the tile.
                    sums[row][vector] = sums[row][vector] + unsafe { V::read(start.add(at)) };
                }
            }
        }
        // No number is below this, so one instruction serves with and without ReLU.
        let floor = V::splat(if relu { 0.0 } else { f32::NEG_INFINITY });
        for row in 0..HEIGHT {
            for vector in 0..VECTORS {
                let at = row * out_stride + column + vector * V::LANES;
                // SAFETY: the tile is within `out`.
                unsafe { floor.max(sums[row][vector]).write(out.add(at)) };
            }
        }
    }

    #[inline(always)]
    fn write_edge<const HEIGHT: usize, const VECTORS: usize>(
        &mut self,
        sums: [[V; VECTORS]; HEIGHT],
        column: usize,
    ) {
        let Finish { bias, addend, relu } = self.finish;
        for (index, mut sum) in sums.as_flattened().iter().copied().enumerate() {
            let (row, at) = (index / VECTORS, column + index % VECTORS * V::LANES);
            let out = self.out.row(row);
            if let Some(bias) = bias {
                sum = sum + V::load(bias, at);
            }
            match addend {
                Addend::None => {}
                Addend::Output => sum = sum + V::load(out, at),
                Addend::Matrix(addend) => sum = sum + V::load(addend.row(row), at),
            }
            if relu { sum.relu() } else { sum }.store(out, at);
        }
    }
}
