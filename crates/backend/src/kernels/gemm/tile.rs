//! The innermost loops, which keep a tile of the result in registers.
//!
//! A tile may take only fifty cycles, so the shapes are checked once and pointers used after that.
#![allow(unsafe_code)]
#![expect(clippy::needless_range_loop, reason = "constant bounds unroll into registers")]

use std::slice;

use super::{Addend, Epilogue, Matrix, MatrixMut, Panels, ROWS};
use crate::kernels::memory::CACHE_LINE;
use crate::kernels::simd::Vector;
use crate::vector_unit::prefetch;

/// Multiplies operands that fit the cache, on this thread.
pub(in crate::kernels) fn multiply_panels<V: Vector>(
    left: Matrix,
    right: Panels<V>,
    mut out: MatrixMut,
    epilogue: Epilogue,
) {
    let (rows, columns) = (out.rows(), out.columns());
    assert!(left.rows() == rows && right.shape() == (left.columns(), columns));
    let Epilogue { bias, addend, relu } = epilogue.block(0..rows, 0..columns);
    let of = |matrix: Matrix| Rows { start: matrix.values().as_ptr(), stride: matrix.stride() };
    let out = Rows { start: out.start().cast_const(), stride: out.stride() };
    let (panel, panel_step) = right.layout();
    let cursor = Cursor {
        left: of(left),
        panel: of(panel),
        out,
        bias: bias.map(|bias| Rows { start: bias.as_ptr(), stride: 0 }),
        addend: match addend {
            Addend::None => None,
            Addend::Output => Some(out),
            Addend::Matrix(addend) => Some(of(addend)),
        },
        // No number is below this, so one instruction serves with and without ReLU.
        floor: if relu { 0.0 } else { f32::NEG_INFINITY },
        depth: left.columns(),
        columns,
        panel_step,
    };
    // SAFETY: every operand was checked above to have its part of this shape.
    unsafe {
        match left.is_transposed() {
            true => cursor.all_rows::<V, true>(rows),
            false => cursor.all_rows::<V, false>(rows),
        }
    }
}

#[derive(Clone, Copy)]
struct Rows {
    start: *const f32,
    stride: usize,
}

impl Rows {
    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *const f32 {
        self.start.wrapping_add(row * self.stride + column)
    }

    #[inline(always)]
    fn from(self, row: usize, column: usize) -> Self {
        Self { start: self.at(row, column), ..self }
    }
}

/// The operands from some tile on. Each unsafe method needs them to hold the rows that it is told
/// of, with `columns` columns and `depth` terms.
#[derive(Clone, Copy)]
struct Cursor {
    left: Rows,
    panel: Rows,
    out: Rows,
    bias: Option<Rows>,
    addend: Option<Rows>,
    floor: f32,
    depth: usize,
    columns: usize,
    panel_step: usize,
}

#[expect(unsafe_op_in_unsafe_fn, reason = "all rest on the one condition that `Cursor` states")]
impl Cursor {
    #[inline(always)]
    fn down<const TRANSPOSED: bool>(self, rows: usize) -> Self {
        Self {
            left: if TRANSPOSED { self.left.from(0, rows) } else { self.left.from(rows, 0) },
            out: self.out.from(rows, 0),
            addend: self.addend.map(|addend| addend.from(rows, 0)),
            ..self
        }
    }

    unsafe fn all_rows<V: Vector, const TRANSPOSED: bool>(self, rows: usize) {
        if rows >= ROWS {
            self.strips::<V, ROWS, TRANSPOSED>(rows / ROWS);
        }
        let rest = self.down::<TRANSPOSED>(rows - rows % ROWS);
        match rows % ROWS {
            1 => rest.strips::<V, 1, TRANSPOSED>(1),
            2 => rest.strips::<V, 2, TRANSPOSED>(1),
            3 => rest.strips::<V, 3, TRANSPOSED>(1),
            4 => rest.strips::<V, 4, TRANSPOSED>(1),
            5 => rest.strips::<V, 5, TRANSPOSED>(1),
            _ => {}
        }
    }

    /// Rows of tiles. The rows of `left` stay in the nearest cache while the panels pass by.
    unsafe fn strips<V: Vector, const HEIGHT: usize, const TRANSPOSED: bool>(&self, count: usize) {
        V::run(
            #[inline(always)]
            || {
                let width = Panels::<V>::WIDTH;
                // Each tile fetches its share of the next strip's rows.
                let share = self.depth.div_ceil(CACHE_LINE).div_ceil(self.columns.div_ceil(width))
                    * CACHE_LINE;
                for strip in 0..count {
                    let cursor = self.down::<TRANSPOSED>(strip * HEIGHT);
                    let (mut panel, mut column, mut ahead) = (self.panel, 0, 0);
                    while column < self.columns {
                        let end = if TRANSPOSED { 0 } else { self.depth.min(ahead + share) };
                        while ahead < end {
                            (HEIGHT..2 * HEIGHT)
                                .for_each(|row| prefetch(cursor.left.at(row, ahead)));
                            ahead += CACHE_LINE;
                        }
                        match self.columns - column {
                            rest if rest < width => {
                                cursor.edge::<V, HEIGHT, TRANSPOSED>(panel, column)
                            }
                            _ if V::TILE_VECTORS == 2 => {
                                cursor.tile::<V, HEIGHT, 2, TRANSPOSED>(panel, column, V::LANES);
                            }
                            _ => cursor.tile::<V, HEIGHT, 4, TRANSPOSED>(panel, column, V::LANES),
                        }
                        (panel, column) = (panel.from(0, self.panel_step), column + width);
                    }
                }
            },
        );
    }

    #[inline(always)]
    unsafe fn edge<V: Vector, const HEIGHT: usize, const TRANSPOSED: bool>(
        self,
        panel: Rows,
        column: usize,
    ) {
        V::run(
            #[inline(always)]
            move || {
                let last = self.columns - column - 1;
                let lanes = last % V::LANES + 1;
                match last / V::LANES {
                    0 => self.tile::<V, HEIGHT, 1, TRANSPOSED>(panel, column, lanes),
                    2 if V::TILE_VECTORS == 4 => {
                        self.tile::<V, HEIGHT, 3, TRANSPOSED>(panel, column, lanes)
                    }
                    3 if V::TILE_VECTORS == 4 => {
                        self.tile::<V, HEIGHT, 4, TRANSPOSED>(panel, column, lanes)
                    }
                    _ => self.tile::<V, HEIGHT, 2, TRANSPOSED>(panel, column, lanes),
                }
            },
        );
    }

    /// Only `lanes` of the last vector are in the result.
    #[inline(always)]
    unsafe fn tile<V: Vector, const HEIGHT: usize, const VECTORS: usize, const TRANSPOSED: bool>(
        &self,
        panel: Rows,
        column: usize,
        lanes: usize,
    ) {
        const UNROLLED: usize = 4;
        for row in 0..HEIGHT {
            for line in 0..(VECTORS * V::LANES).div_ceil(CACHE_LINE) {
                prefetch(self.out.at(row, column + line * CACHE_LINE));
            }
        }

        let mut sums = [[V::zero(); VECTORS]; HEIGHT];
        let (mut left, mut panel) = (self.left, panel);
        for _ in 0..self.depth / UNROLLED {
            for _ in 0..UNROLLED {
                add_term::<V, HEIGHT, VECTORS, TRANSPOSED>(&mut sums, &mut left, &mut panel);
            }
        }
        for _ in 0..self.depth % UNROLLED {
            add_term::<V, HEIGHT, VECTORS, TRANSPOSED>(&mut sums, &mut left, &mut panel);
        }

        if let Some(bias) = self.bias {
            add_rows(&mut sums, Rows { start: bias.at(0, column), stride: 0 }, lanes);
        }
        if let Some(addend) = self.addend {
            add_rows(&mut sums, addend.from(0, column), lanes);
        }
        for row in 0..HEIGHT {
            for vector in 0..VECTORS {
                let to = self.out.at(row, column + vector * V::LANES).cast_mut();
                let value = V::splat(self.floor).max(sums[row][vector]);
                match vector + 1 == VECTORS && lanes < V::LANES {
                    true => value.write_few(slice::from_raw_parts_mut(to, lanes)),
                    false => value.write(to),
                }
            }
        }
    }
}

/// Adds the product of a column of `left` and a row of `panel`, and moves both on.
#[inline(always)]
unsafe fn add_term<V: Vector, const HEIGHT: usize, const VECTORS: usize, const TRANSPOSED: bool>(
    sums: &mut [[V; VECTORS]; HEIGHT],
    left: &mut Rows,
    panel: &mut Rows,
) {
    let mut right = [V::zero(); VECTORS];
    for vector in 0..VECTORS {
        // SAFETY: a panel's rows are whole vectors.
        right[vector] = unsafe { V::read(panel.at(0, vector * V::LANES)) };
    }
    for row in 0..HEIGHT {
        // SAFETY: `left` has `HEIGHT` rows.
        let factor =
            V::splat(unsafe { *if TRANSPOSED { left.at(0, row) } else { left.at(row, 0) } });
        for vector in 0..VECTORS {
            sums[row][vector] = sums[row][vector].add_term(factor, right[vector]);
        }
    }
    *left = if TRANSPOSED { left.from(1, 0) } else { left.from(0, 1) };
    *panel = panel.from(1, 0);
}

#[inline(always)]
unsafe fn add_rows<V: Vector, const HEIGHT: usize, const VECTORS: usize>(
    sums: &mut [[V; VECTORS]; HEIGHT],
    rows: Rows,
    lanes: usize,
) {
    for row in 0..HEIGHT {
        for vector in 0..VECTORS {
            let len = if vector + 1 == VECTORS { lanes } else { V::LANES };
            // SAFETY: `rows` has the shape of the tile, whose last vector has `lanes` floats.
            let values = unsafe { slice::from_raw_parts(rows.at(row, vector * V::LANES), len) };
            sums[row][vector] = sums[row][vector] + V::load(values, 0);
        }
    }
}
