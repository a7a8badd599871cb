//! Moves images and filters to and from their values at Winograd's 36 points.

use std::ops::{Deref, DerefMut, Range};

use super::transforms::{
    FILTER, FilterGrads, Filters, Map, Outputs, POINTS, Square, TILE, transform,
};
use crate::kernels::gemm::{Epilogue, Product};
use crate::kernels::matrix::{Matrix, MatrixMut};
use crate::kernels::memory::{Scratch, padded_stride};
use crate::kernels::simd::Vector;
use crate::kernels::threads::{for_each, pieces, task_rows};

pub(super) const PRODUCTS: usize = POINTS * POINTS;

/// The sizes of a batch of channels-last images.
#[derive(Clone, Copy)]
pub(super) struct Images {
    pub(super) count: usize,
    pub(super) height: usize,
    pub(super) width: usize,
    pub(super) channels: usize,
}

impl Images {
    fn tiles_down(self) -> usize {
        self.height.div_ceil(TILE)
    }

    pub(super) fn tiles_across(self) -> usize {
        self.width.div_ceil(TILE)
    }

    pub(super) fn bands(self) -> usize {
        self.count * self.tiles_down()
    }

    /// Where a band starts in memory. The last of an image may be lower than the others.
    fn band_start(self, band: usize) -> usize {
        let row = band / self.tiles_down() * self.height + band % self.tiles_down() * TILE;
        row * self.width * self.channels
    }
}

/// The values of tiles or filters at each point: `[count, 36, channels]`, with gaps.
pub(super) struct Points<S> {
    pub(super) values: S,
    pub(super) channels: usize,
}

impl Points<Scratch> {
    pub(super) fn new(count: usize, channels: usize) -> Self {
        Self { values: Scratch::new(count * PRODUCTS * padded_stride(channels)), channels }
    }
}

#[inline(always)]
fn square_of_points(values: &mut [f32], channels: usize) -> Square<'_> {
    let (row_stride, column_stride) = (POINTS * padded_stride(channels), padded_stride(channels));
    Square { values, rows: POINTS, columns: POINTS, row_stride, column_stride }
}

impl<S: Deref<Target = [f32]> + Sync> Points<S> {
    fn stride(&self) -> usize {
        PRODUCTS * padded_stride(self.channels)
    }

    /// The first `count` rows of one point's matrix.
    pub(super) fn at(&self, point: usize, count: usize) -> Matrix<'_> {
        let values = &self.values[point * padded_stride(self.channels)..];
        Matrix::strided(values, count, self.channels, self.stride())
    }

    pub(super) fn write_filters<V: Vector>(&self, out: &mut [f32]) {
        let (channels, stride) = (self.channels, self.stride());
        let (size, count) = (FILTER * FILTER * channels, task_rows(stride));
        for_each::<V, _>(
            self.values.chunks(count * stride).zip(out.chunks_mut(count * size)),
            #[inline(always)]
            |(points, out)| {
                for (points, values) in points.chunks_exact(stride).zip(out.chunks_exact_mut(size))
                {
                    let pixel =
                        |row, column| &points[(row * POINTS + column) * padded_stride(channels)..];
                    let (row_stride, column_stride) = (FILTER * channels, channels);
                    let to =
                        Square { values, rows: FILTER, columns: FILTER, row_stride, column_stride };
                    transform::<V, FilterGrads, _, _>(pixel, channels, None, to);
                }
            },
        );
    }

    pub(super) fn write_tiles<V: Vector>(
        &self,
        bias: Option<&[f32]>,
        (out, images): (&mut [f32], Images),
        bands: Range<usize>,
    ) {
        let (Images { width, channels, .. }, stride) = (images, self.stride());
        let mut rest = &mut out[images.band_start(bands.start)..];
        let outs = bands.filter_map(|band| {
            rest.split_off_mut(..images.band_start(band + 1) - images.band_start(band))
        });
        for_each::<V, _>(
            outs.zip(self.values.chunks_exact(images.tiles_across() * stride)),
            #[inline(always)]
            |(out, points)| {
                let (row_stride, column_stride) = (width * channels, channels);
                let rows = out.len() / row_stride;
                for (columns, points) in pieces(width, TILE).zip(points.chunks_exact(stride)) {
                    let pixel =
                        |row, column| &points[(row * POINTS + column) * padded_stride(channels)..];
                    let values = &mut out[columns.start * channels..];
                    let to =
                        Square { values, rows, columns: columns.len(), row_stride, column_stride };
                    transform::<V, Outputs, _, _>(pixel, channels, bias, to);
                }
            },
        );
    }
}

impl<S: DerefMut<Target = [f32]> + Sync> Points<S> {
    /// Computes the first `count` rows of each point's matrix, from the operands that it is given.
    pub(super) fn multiply<'a, V: Vector>(
        &mut self,
        count: usize,
        epilogue: Epilogue,
        operands: impl Fn(usize) -> (Matrix<'a>, Matrix<'a>) + Sync,
    ) {
        let (channels, stride) = (self.channels, self.stride());
        let points = MatrixMut::strided(&mut self.values, count, stride, stride);
        for_each::<V, _>(
            points.into_bands(padded_stride(channels)).enumerate(),
            |(point, mut out)| {
                let (left, right) = operands(point);
                Product::new(left, right, out.block(0..count, 0..channels))
                    .with_epilogue(epilogue)
                    .run::<V>();
            },
        );
    }

    pub(super) fn read_filters<V: Vector>(&mut self, weight: &[f32], is_flipped: bool) {
        let (channels, stride) = (self.channels, self.stride());
        let (size, count) = (FILTER * FILTER * channels, task_rows(stride));
        for_each::<V, _>(
            weight.chunks(count * size).zip(self.values.chunks_mut(count * stride)),
            #[inline(always)]
            |(filters, out)| {
                for (filter, out) in filters.chunks_exact(size).zip(out.chunks_exact_mut(stride)) {
                    let pixel = |row, column| match row * FILTER + column {
                        index if is_flipped => &filter[size - (index + 1) * channels..],
                        index => &filter[index * channels..],
                    };
                    let to = square_of_points(out, channels);
                    transform::<V, Filters, _, _>(pixel, channels, None, to);
                }
            },
        );
    }

    /// Takes the squares of `images` that start `padding` before each tile of `grid` in `bands`.
    pub(super) fn read_tiles<V: Vector, M: Map<SIDE, POINTS>, const SIDE: usize>(
        &mut self,
        (values, images): (&[f32], Images),
        padding: usize,
        grid: Images,
        bands: Range<usize>,
    ) {
        let (Images { height, width, channels, .. }, stride) = (images, self.stride());
        let zeros = &vec![0.0; channels][..];
        for_each::<V, _>(
            bands.zip(self.values.chunks_exact_mut(grid.tiles_across() * stride)),
            #[inline(always)]
            |(band, out)| {
                let image = &values[band / grid.tiles_down() * height * width * channels..];
                let top = band % grid.tiles_down() * TILE;
                for (tile, out) in out.chunks_exact_mut(stride).enumerate() {
                    let pixel = |row: usize, column: usize| {
                        let y = (top + row).wrapping_sub(padding);
                        let x = (tile * TILE + column).wrapping_sub(padding);
                        if y < height && x < width {
                            &image[(y * width + x) * channels..]
                        } else {
                            zeros
                        }
                    };
                    transform::<V, M, _, _>(pixel, channels, None, square_of_points(out, channels));
                }
            },
        );
    }
}
