//! 3×3 convolution at stride 1 with a quarter of the multiplications.
//!
//! Each 4×4 tile of outputs is a sum over channels at 36 points, which makes 36 matrix products.
//! The gradient of the input is the same convolution, with the filters flipped.

use super::points::{Images, PRODUCTS, Points};
use super::transforms::{FILTER, Inputs, OutputGrads, TILE};
use super::{CHUNK, Method, Shape};
use crate::kernels::gemm::Epilogue;
use crate::kernels::matrix::Matrix;
use crate::kernels::memory::{CACHE_LINE, Scratch};
use crate::kernels::simd::Vector;
use crate::kernels::threads::{self, even_size, pieces};
use crate::kernels::windows::Windows;

pub(super) struct Winograd;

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

    /// How many bands, or rows of tiles, to take at a time. Only a large image has to be cut.
    fn chunk_bands(self, shape: Shape) -> usize {
        let tiles = 2 * chunk_tiles(shape) * threads::count();
        even_size(self.bands(), tiles.div_ceil(self.tiles_across()), 1)
    }
}

/// The tiles that one thread should take at a time.
fn chunk_tiles(Shape { windows, filters, .. }: Shape) -> usize {
    // More channels make larger filters, and it takes more tiles to pay for reading those.
    let least = windows.channels.min(filters).clamp(48, 256);
    (CHUNK / (PRODUCTS * (windows.channels + filters))).max(least)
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
    let size = grid.chunk_bands(shape);
    let [mut tiles, mut sums] =
        [input.1, grid].map(|images| Points::new(size * grid.tiles_across(), images.channels));
    for bands in pieces(grid.bands(), size) {
        let count = bands.len() * grid.tiles_across();
        tiles.read_tiles::<V, Inputs, _>(input, padding, grid, bands.clone());
        sums.multiply::<V>(count, Epilogue::default(), |point| {
            (tiles.at(point, count), filters(point))
        });
        sums.write_tiles::<V>(bias, (out, grid), bands);
    }
}

impl Method for Winograd {
    // A thread with images of its own reads all of the filters.
    const MIN_PIXELS: usize = 2048;

    /// With few channels the transforms cost more than they save, and with few tiles the filters' do.
    fn supports(shape: Shape) -> bool {
        let Windows { images, channels, down, across } = shape.windows;
        (down.size, across.size, down.stride) == (FILTER, FILTER, 1)
            && channels.min(shape.filters) >= CACHE_LINE
            && images * tiles_per_image(shape) >= 24
            && shape.pixels() >= 8 * tiles_per_image(shape)
    }

    fn chunk_images(shape: Shape) -> usize {
        chunk_tiles(shape).div_ceil(tiles_per_image(shape))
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
            (Points { values: sums, channels: images.channels }, grid.chunk_bands(shape));
        let [mut tiles, mut grads] =
            [images, grid].map(|images| Points::new(size * grid.tiles_across(), images.channels));
        for bands in pieces(grid.bands(), size) {
            let count = bands.len() * grid.tiles_across();
            tiles.read_tiles::<V, Inputs, _>((input, images), padding, grid, bands.clone());
            grads.read_tiles::<V, OutputGrads, _>((grad, grid), 0, grid, bands.clone());
            sums.multiply::<V>(
                shape.filters,
                Epilogue::summing(is_first && bands.start == 0),
                |point| (grads.at(point, count).transposed(), tiles.at(point, count)),
            );
        }
    }

    fn finish_weight_grad<V: Vector>(shape: Shape, sums: &[f32], out: &mut [f32]) {
        Points { values: sums, channels: shape.windows.channels }.write_filters::<V>(out);
    }
}
