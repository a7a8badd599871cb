//! Copies of the operands in the order in which a tile reads them.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::{Matrix, ROWS};
use crate::kernels::simd::{SQUARE, Vector};

/// The floats of an operand that take half of the nearest cache.
pub(super) const IN_PLACE: usize = 4096;

/// A right operand as panels, each the columns of one tile with its rows adjacent.
/// Zeros fill the last vector of each row.
#[derive(Clone, Copy)]
pub(in crate::kernels) struct Panels<'a, V> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    /// From one panel to the next.
    stride: usize,
    vector: PhantomData<fn() -> V>,
}

impl<'a, V: Vector> Panels<'a, V> {
    pub(in crate::kernels) const WIDTH: usize = V::LANES * V::TILE_VECTORS;

    /// The floats that a matrix of this size takes.
    pub(in crate::kernels) fn packed_len(rows: usize, columns: usize) -> usize {
        rows * columns.next_multiple_of(Self::WIDTH)
    }

    pub(in crate::kernels) fn pack(matrix: Matrix, memory: &'a mut [f32]) -> Self {
        let memory = &mut memory[..Self::packed_len(matrix.rows(), matrix.columns())];
        V::run(
            #[inline(always)]
            || match matrix.is_transposed() {
                true => Self::copy_columns(matrix.transposed(), memory),
                false => Self::copy_rows(matrix, memory),
            },
        );
        Self::packed(memory, matrix.rows(), matrix.columns())
    }

    /// Memory that was packed before, perhaps some panels at a time.
    pub(super) fn packed(values: &'a [f32], rows: usize, columns: usize) -> Self {
        assert!(Self::packed_len(rows, columns) <= values.len());
        let (row_stride, stride) = (Self::WIDTH, rows * Self::WIDTH);
        Self { values, rows, columns, row_stride, stride, vector: PhantomData }
    }

    /// The matrix where it is, if its rows are whole vectors and so few that the nearest cache
    /// holds them wherever they lie.
    pub(super) fn in_place(matrix: Matrix<'a>) -> Option<Self> {
        let (rows, columns, row_stride) = (matrix.rows(), matrix.columns(), matrix.stride());
        let is_ready = !matrix.is_transposed() && columns.is_multiple_of(V::LANES);
        (is_ready && rows * columns <= IN_PLACE && !row_stride.is_multiple_of(128)).then(|| Self {
            values: matrix.values(),
            rows,
            columns,
            row_stride,
            stride: Self::WIDTH,
            vector: PhantomData,
        })
    }

    #[inline(always)]
    pub(super) fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    /// The first column, and the distance from each panel to the next.
    #[inline(always)]
    pub(super) fn layout(&self) -> (Matrix<'a>, usize) {
        (Matrix::strided(self.values, self.rows, 1, self.row_stride), self.stride)
    }

    /// The columns must start at a panel.
    #[inline(always)]
    pub(in crate::kernels) fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns && !rows.is_empty());
        assert!(columns.start.is_multiple_of(Self::WIDTH));
        let start = columns.start / Self::WIDTH * self.stride + rows.start * self.row_stride;
        Self { values: &self.values[start..], rows: rows.len(), columns: columns.len(), ..self }
    }

    #[inline(always)]
    fn copy_rows(matrix: Matrix, memory: &mut [f32]) {
        // A few rows at a time, so that both the reads and the writes come in runs.
        const RUN: usize = 8;
        let (rows, columns) = (matrix.rows(), matrix.columns());
        for top in (0..rows).step_by(RUN) {
            for (index, panel) in memory.chunks_exact_mut(rows * Self::WIDTH).enumerate() {
                let left = index * Self::WIDTH;
                let width = Self::WIDTH.min(columns - left);
                let run = &mut panel[top * Self::WIDTH..rows.min(top + RUN) * Self::WIDTH];
                let mut from = top * matrix.stride() + left;
                for to in run.chunks_exact_mut(Self::WIDTH) {
                    let row = &matrix.values()[from..from + width];
                    if width == Self::WIDTH {
                        to.copy_from_slice(&row[..Self::WIDTH]);
                    } else {
                        for at in V::steps(width) {
                            V::load(row, at).store(to, at);
                        }
                    }
                    from += matrix.stride();
                }
            }
        }
    }

    /// The rows of `columns` are the operand's columns.
    #[inline(always)]
    fn copy_columns(columns: Matrix, memory: &mut [f32]) {
        let (count, depth) = (columns.rows(), columns.columns());
        for first in (0..count.next_multiple_of(V::LANES)).step_by(SQUARE) {
            let panel = &mut memory[first / Self::WIDTH * depth * Self::WIDTH..];
            let to = &mut panel[first % Self::WIDTH..depth * Self::WIDTH];
            let present = SQUARE.min(count.saturating_sub(first));
            let whole = if present == SQUARE { depth - depth % SQUARE } else { 0 };
            for row in (0..whole).step_by(SQUARE) {
                // SAFETY: this square is within `columns`, and its transpose within the panel.
                unsafe {
                    let from = columns.values().as_ptr().add(first * columns.stride() + row);
                    let to = to.as_mut_ptr().add(row * Self::WIDTH);
                    V::transpose(from, columns.stride(), to, Self::WIDTH);
                }
            }
            for row in whole..depth {
                to[row * Self::WIDTH..][..SQUARE].fill(0.0);
            }
            for column in 0..present {
                let from = &columns.row(first + column)[whole..];
                for (row, value) in (whole..).zip(from) {
                    to[row * Self::WIDTH + column] = *value;
                }
            }
        }
    }
}

/// The floats that each column of a strip takes. Whole vectors are quicker to copy than `ROWS`.
pub(super) const STRIP_STRIDE: usize = 8;

/// Copies a transposed left operand into strips of `ROWS` rows, whose columns are adjacent.
#[inline(always)]
pub(super) fn pack_strips<'a>(
    left: Matrix,
    memory: &'a mut [f32],
) -> impl Iterator<Item = Matrix<'a>> + use<'a> {
    let (rows, depth) = (left.rows(), left.columns());
    let strips = rows.div_ceil(ROWS);
    let (columns, _) = memory[..strips * depth * STRIP_STRIDE].as_chunks_mut::<STRIP_STRIDE>();
    for column in 0..depth {
        let from = &left.values()[column * left.stride()..];
        for strip in 0..strips {
            let (from, to) = (&from[strip * ROWS..], &mut columns[strip * depth + column]);
            match from.first_chunk() {
                Some(whole) => *to = *whole,
                None => to[..from.len()].copy_from_slice(from),
            }
        }
    }
    memory.chunks_exact(depth * STRIP_STRIDE).zip((0..rows).step_by(ROWS)).map(
        move |(strip, top)| {
            Matrix::strided(strip, depth, ROWS.min(rows - top), STRIP_STRIDE).transposed()
        },
    )
}
