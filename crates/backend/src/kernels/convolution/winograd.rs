//! 3×3 convolution at stride 1 with a quarter of the multiplications.
//!
//! Each 4×4 tile of outputs is a sum over channels at 36 points, which makes 36 matrix products.
//! The gradient of the input is the same convolution, with the filters turned round.

use std::ops::{Deref, DerefMut, Range};

use super::transforms::{
    FILTER, FilterGrads, Filters, Inputs, Map, OutputGrads, Outputs, POINTS, Square, TILE,
    transform,
};
use super::{Method, SLAB, Shape};
use crate::kernels::memory::{LINE, Scratch, spread};
use crate::kernels::product::{Finish, Matrix, MatrixMut, Product};
use crate::kernels::simd::Vector;
use crate::kernels::threads::{self, even_size, for_each, pieces, task_rows};
use crate::kernels::windows::Windows;

const PRODUCTS: usize = POINTS * POINTS;

pub(super) struct Winograd;

/// The sizes of a batch of channels-last images.
#[derive(Clone, Copy)]
struct Images {
    count: usize,
    height: usize,
    width: usize,
    channels: usize,
}

impl Images {
    /// The inputs and outputs of as many images as `outputs` floats are.
    fn around(shape: Shape, outputs: usize) -> [Self; 2] {
        let Windows { channels, down, across, .. } = shape.windows;
        let count = outputs / (shape.pixels() * shape.filters);
        [
            Self { count, height: down.inputs, width: across.inputs, channels },
            Self { count, height: down.outputs, width: across.outputs, channels: shape.filters },
        ]
    }

    fn tiles_down(self) -> usize {
        self.height.div_ceil(TILE)
    }

    fn tiles_across(self) -> usize {
        self.width.div_ceil(TILE)
    }

    /// How many bands, or rows of tiles, to take at a time. Only a large image has to be cut.
    fn slab_bands(self, shape: Shape) -> usize {
        let tiles = 2 * slab_tiles(shape) * threads::count();
        even_size(self.bands(), tiles.div_ceil(self.tiles_across()), 1)
    }

    fn bands(self) -> usize {
        self.count * self.tiles_down()
    }

    /// Where a band starts in memory. The last of an image may be lower than the others.
    fn band_start(self, band: usize) -> usize {
        let row = band / self.tiles_down() * self.height + band % self.tiles_down() * TILE;
        row * self.width * self.channels
    }
}

/// The values of tiles or filters at each point: `[count, 36, channels]`, with gaps.
struct Points<S> {
    values: S,
    channels: usize,
}

impl Points<Scratch> {
    fn new(count: usize, channels: usize) -> Self {
        Self { values: Scratch::new(count * PRODUCTS * spread(channels)), channels }
    }
}

#[inline(always)]
fn square_of_points(values: &mut [f32], channels: usize) -> Square<'_> {
    let stride = spread(channels);
    Square {
        values,
        rows: POINTS,
        columns: POINTS,
        row_stride: POINTS * stride,
        column_stride: stride,
    }
}

impl<S: Deref<Target = [f32]> + Sync> Points<S> {
    fn stride(&self) -> usize {
        PRODUCTS * spread(self.channels)
    }

    /// The first `count` rows of one point's matrix.
    fn at(&self, point: usize, count: usize) -> Matrix<'_> {
        let values = &self.values[point * spread(self.channels)..];
        Matrix::strided(values, count, self.channels, self.stride())
    }

    fn write_filters<V: Vector>(&self, out: &mut [f32]) {
        let (channels, stride) = (self.channels, self.stride());
        let (size, count) = (FILTER * FILTER * channels, task_rows(stride));
        for_each::<V, _>(
            self.values.chunks(count * stride).zip(out.chunks_mut(count * size)),
            #[inline(always)]
            |(points, out)| {
                for (points, values) in points.chunks_exact(stride).zip(out.chunks_exact_mut(size))
                {
                    let pixel = |row, column| &points[(row * POINTS + column) * spread(channels)..];
                    let (row_stride, column_stride) = (FILTER * channels, channels);
                    let to =
                        Square { values, rows: FILTER, columns: FILTER, row_stride, column_stride };
                    transform::<V, FilterGrads, _, _>(pixel, channels, None, to);
                }
            },
        );
    }

    fn write_tiles<V: Vector>(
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
                    let pixel = |row, column| &points[(row * POINTS + column) * spread(channels)..];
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
    fn multiply<'a, V: Vector>(
        &mut self,
        count: usize,
        finish: Finish,
        operands: impl Fn(usize) -> (Matrix<'a>, Matrix<'a>) + Sync,
    ) {
        let (channels, stride) = (self.channels, self.stride());
        let points = MatrixMut::strided(&mut self.values, count, stride, stride);
        for_each::<V, _>(points.into_bands(spread(channels)).enumerate(), |(point, mut out)| {
            let (left, right) = operands(point);
            Product::new(left, right, out.block(0..count, 0..channels)).finished(finish).run::<V>();
        });
    }

    fn read_filters<V: Vector>(&mut self, weight: &[f32], is_turned: bool) {
        let (channels, stride) = (self.channels, self.stride());
        let (size, count) = (FILTER * FILTER * channels, task_rows(stride));
        for_each::<V, _>(
            weight.chunks(count * size).zip(self.values.chunks_mut(count * stride)),
            #[inline(always)]
            |(filters, out)| {
                for (filter, out) in filters.chunks_exact(size).zip(out.chunks_exact_mut(stride)) {
                    let pixel = |row, column| match row * FILTER + column {
                        index if is_turned => &filter[size - (index + 1) * channels..],
                        index => &filter[index * channels..],
                    };
                    transform::<V, Filters, _, _>(
                        pixel,
                        channels,
                        None,
                        square_of_points(out, channels),
                    );
                }
            },
        );
    }

    /// Takes the squares of `images` that start `padding` before each tile of `grid` in `bands`.
    fn read_tiles<V: Vector, M: Map<SIDE, POINTS>, const SIDE: usize>(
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

/// The tiles that one thread should take at a time.
fn slab_tiles(Shape { windows, filters, .. }: Shape) -> usize {
    // More channels make larger filters, and it takes more tiles to pay for reading those.
    let least = windows.channels.min(filters).clamp(48, 256);
    (SLAB / (PRODUCTS * (windows.channels + filters))).max(least)
}

fn tiles_per_image(Shape { windows, .. }: Shape) -> usize {
    windows.down.outputs.div_ceil(TILE) * windows.across.outputs.div_ceil(TILE)
}

/// `filters` gives each point's matrix from input channels to output channels.
fn convolve<'a, V: Vector>(
    shape: Shape,
    input: (&[f32], Images),
    padding: usize,
    filters: impl Fn(usize) -> Matrix<'a> + Sync,
    bias: Option<&[f32]>,
    (out, grid): (&mut [f32], Images),
) {
    let size = grid.slab_bands(shape);
    let [mut tiles, mut sums] =
        [input.1, grid].map(|images| Points::new(size * grid.tiles_across(), images.channels));
    for bands in pieces(grid.bands(), size) {
        let count = bands.len() * grid.tiles_across();
        tiles.read_tiles::<V, Inputs, _>(input, padding, grid, bands.clone());
        sums.multiply::<V>(count, Finish::default(), |point| {
            (tiles.at(point, count), filters(point))
        });
        sums.write_tiles::<V>(bias, (out, grid), bands);
    }
}

impl Method for Winograd {
    // A thread with images of its own reads all of the filters.
    const LEAST_PIXELS: usize = 2048;

    /// With few channels the transforms cost more than they save, and with few tiles the filters' do.
    fn suits(shape: Shape) -> bool {
        let Windows { images, channels, down, across } = shape.windows;
        (down.size, across.size, down.stride) == (FILTER, FILTER, 1)
            && channels.min(shape.filters) >= LINE
            && images * tiles_per_image(shape) >= 24
            && shape.pixels() >= 8 * tiles_per_image(shape)
    }

    fn slab_images(shape: Shape) -> usize {
        slab_tiles(shape).div_ceil(tiles_per_image(shape))
    }

    fn prepare<V: Vector>(shape: Shape, weight: &[f32], is_backward: bool) -> Option<Scratch> {
        let mut points = Points::new(shape.filters, shape.windows.channels);
        points.read_filters::<V>(weight, is_backward);
        Some(points.values)
    }

    fn forward<V: Vector>(
        shape: Shape,
        input: &[f32],
        filters: &[f32],
        bias: Option<&[f32]>,
        out: &mut [f32],
    ) {
        let ([inputs, outputs], padding) =
            (Images::around(shape, out.len()), shape.windows.down.padding);
        let filters = Points { values: filters, channels: inputs.channels };
        let at = |point| filters.at(point, shape.filters).transposed();
        convolve::<V>(shape, (input, inputs), padding, at, bias, (out, outputs));
    }

    fn input_grad<V: Vector>(shape: Shape, grad: &[f32], filters: &[f32], out: &mut [f32]) {
        let [inputs, outputs] = Images::around(shape, grad.len());
        let padding = FILTER - 1 - shape.windows.down.padding;
        let filters = Points { values: filters, channels: inputs.channels };
        let at = |point| filters.at(point, shape.filters);
        convolve::<V>(shape, (grad, outputs), padding, at, None, (out, inputs));
    }

    fn weight_sums(shape: Shape) -> Option<Scratch> {
        Some(Points::new(shape.filters, shape.windows.channels).values)
    }

    fn add_weight_grad<V: Vector>(
        shape: Shape,
        grad: &[f32],
        input: &[f32],
        sums: &mut [f32],
        is_first: bool,
    ) {
        let ([images, grid], padding) =
            (Images::around(shape, grad.len()), shape.windows.down.padding);
        let (mut sums, size) =
            (Points { values: sums, channels: images.channels }, grid.slab_bands(shape));
        let [mut tiles, mut grads] =
            [images, grid].map(|images| Points::new(size * grid.tiles_across(), images.channels));
        for bands in pieces(grid.bands(), size) {
            let count = bands.len() * grid.tiles_across();
            tiles.read_tiles::<V, Inputs, _>((input, images), padding, grid, bands.clone());
            grads.read_tiles::<V, OutputGrads, _>((grad, grid), 0, grid, bands.clone());
            sums.multiply::<V>(
                shape.filters,
                Finish::summing(is_first && bands.start == 0),
                |point| (grads.at(point, count).transposed(), tiles.at(point, count)),
            );
        }
    }

    fn finish_weight_grad<V: Vector>(shape: Shape, sums: &[f32], out: &mut [f32]) {
        Points { values: sums, channels: shape.windows.channels }.write_filters::<V>(out);
    }
}
