//! Any convolution, by copying each window into a row of a matrix.

use super::{CHUNK, Method, Shape};
use crate::kernels::gemm::{Epilogue, Product, multiply};
use crate::kernels::matrix::{Matrix, MatrixMut};
use crate::kernels::memory::Scratch;
use crate::kernels::simd::Vector;
use crate::kernels::sums::add_row;
use crate::kernels::threads::{for_each, for_each_row, task_rows};
use crate::kernels::windows::Windows;

pub(super) struct Im2col;

/// The floats of a window.
fn patch_size(Windows { channels, down, across, .. }: Windows) -> usize {
    down.size * across.size * channels
}

/// A buffer for the windows of `images`, unless those are that matrix already.
fn scratch_for(shape: Shape, images: &[f32]) -> Option<Scratch> {
    let (windows, patch) = (shape.windows, patch_size(shape.windows));
    let count = images.len() / (windows.down.inputs * windows.input_row());
    let is_pointwise = patch == windows.channels && windows.down.stride == 1;
    (!is_pointwise).then(|| Scratch::new(count * shape.pixels() * patch))
}

impl Method for Im2col {
    // Enough to pay for packing the weights.
    const MIN_PIXELS: usize = 384;

    /// The windows of a whole image are held at once, so libtorch takes very large ones.
    fn supports(shape: Shape) -> bool {
        patch_size(shape.windows).saturating_mul(shape.pixels()) <= 1 << 24
    }

    fn chunk_images(shape: Shape) -> usize {
        let fitting = CHUNK / 2 / (patch_size(shape.windows) + shape.filters);
        fitting.max(Self::MIN_PIXELS).div_ceil(shape.pixels())
    }

    fn forward<V: Vector>(
        shape: Shape,
        input: &[f32],
        filters: &[f32],
        bias: Option<&[f32]>,
        out: &mut [f32],
    ) {
        let unfolded = unfold::<V>(shape, input);
        let [patches, filters] = [unfolded.as_deref().unwrap_or(input), filters]
            .map(|values| Matrix::new(values, patch_size(shape.windows)));
        let product =
            Product::new(patches, filters.transposed(), MatrixMut::new(out, shape.filters));
        multiply::<V>([product.with_epilogue(Epilogue { bias, ..Epilogue::default() })]);
    }

    fn input_grad<V: Vector>(shape: Shape, grad: &[f32], filters: &[f32], out: &mut [f32]) {
        let (mut buffer, patch) = (scratch_for(shape, out), patch_size(shape.windows));
        let patches = MatrixMut::new(buffer.as_deref_mut().unwrap_or(out), patch);
        let (grad, filters) = (Matrix::new(grad, shape.filters), Matrix::new(filters, patch));
        multiply::<V>([Product::new(grad, filters, patches)]);
        if let Some(patches) = buffer {
            fold::<V>(shape.windows, &patches, out);
        }
    }

    fn add_weight_grad<V: Vector>(
        shape: Shape,
        grad: &[f32],
        input: &[f32],
        sums: &mut [f32],
        is_first: bool,
    ) {
        let (unfolded, patch) = (unfold::<V>(shape, input), patch_size(shape.windows));
        let patches = Matrix::new(unfolded.as_deref().unwrap_or(input), patch);
        let grad = Matrix::new(grad, shape.filters).transposed();
        let product = Product::new(grad, patches, MatrixMut::new(sums, patch));
        multiply::<V>([product.with_epilogue(Epilogue::summing(is_first))]);
    }
}

fn unfold<V: Vector>(shape: Shape, input: &[f32]) -> Option<Scratch> {
    let (mut patches, windows) = (scratch_for(shape, input)?, shape.windows);
    let width = windows.across.outputs * patch_size(windows);
    let rows = task_rows(width);
    for_each::<V, _>(
        patches.chunks_mut(rows * width).enumerate(),
        #[inline(always)]
        |(task, patches)| {
            let mut lines = Scratch::new(windows.down.size * padded_line::<V>(windows));
            lines.fill(0.0);
            for (row, start) in (task * rows..).zip((0..patches.len()).step_by(width)) {
                pad_lines::<V>(windows, input, row, &mut lines);
                unfold_lines::<V>(windows, &lines, &mut patches[start..]);
            }
        },
    );
    Some(patches)
}

/// The floats of a row of an image with its padding, and a vector to spare.
#[inline(always)]
fn padded_line<V: Vector>(windows: Windows) -> usize {
    windows.input_row() + 2 * windows.across.padding * windows.channels + V::LANES
}

/// Puts what one row of outputs reads between the zeros of `lines`. Rows count through all images.
#[inline(always)]
fn pad_lines<V: Vector>(windows: Windows, input: &[f32], row: usize, lines: &mut [f32]) {
    let (down, width) = (windows.down, windows.input_row());
    let (offsets, top) = down.window(row % down.outputs);
    let input = &input[(row / down.outputs * down.inputs + top) * width..];
    for (offset, line) in lines.chunks_exact_mut(padded_line::<V>(windows)).enumerate() {
        let line = &mut line[windows.across.padding * windows.channels..][..width];
        match offsets.contains(&offset) {
            true => line.copy_from_slice(&input[(offset - offsets.start) * width..][..width]),
            false => line.fill(0.0),
        }
    }
}

/// Copies the windows along `lines` to the start of `out`, in whole vectors. What those carry past
/// the end of a run is overwritten by the next, so rows have to come in order.
#[inline(always)]
fn unfold_lines<V: Vector>(windows: Windows, lines: &[f32], out: &mut [f32]) {
    let (across, line) = (windows.across, padded_line::<V>(windows));
    let (run, step) = (across.size * windows.channels, across.stride * windows.channels);
    let mut to = 0;
    for column in 0..across.outputs {
        let mut from = column * step;
        for _ in 0..windows.down.size {
            V::load(lines, from).store(out, to);
            let mut at = V::LANES;
            while at < run {
                V::load(lines, from + at).store(out, to + at);
                at += V::LANES;
            }
            (from, to) = (from + line, to + run);
        }
    }
}

/// Adds the gradient of each window onto the pixels that it was copied from.
fn fold<V: Vector>(windows: Windows, patches: &[f32], out: &mut [f32]) {
    let Windows { channels, down, across, .. } = windows;
    let run = across.size * channels;
    for_each_row::<V>(
        out,
        windows.input_row(),
        #[inline(always)]
        |row, out| {
            out.fill(0.0);
            for (output_row, offset_down) in down.covering(row % down.inputs) {
                let first = (row / down.inputs * down.outputs + output_row) * across.outputs;
                for column in 0..across.outputs {
                    let (offsets, left) = across.window(column);
                    let line = &patches[((first + column) * down.size + offset_down) * run..];
                    let inside = &line[offsets.start * channels..offsets.end * channels];
                    add_row::<V>(inside, &mut out[left * channels..]);
                }
            }
        },
    );
}
