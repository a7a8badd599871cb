//! Any convolution, by copying each window into a row of a matrix.

use super::{SLAB, Shape};
use crate::kernels::memory::{Fresh, fresh};
use crate::kernels::product::{Finish, Matrix, MatrixMut, Product, multiply};
use crate::kernels::simd::Vector;
use crate::kernels::sums::add_row;
use crate::kernels::threads::{even_size, for_each, task_rows};
use crate::kernels::windows::Windows;

/// How the batch is cut into slabs of whole images.
struct Slabs {
    /// The floats of a window.
    patch: usize,
    /// The floats of a slab's input, and of its output.
    input: usize,
    output: usize,
    /// Room for a slab's windows, unless the images are that matrix already.
    patches: Option<Fresh>,
}

impl Slabs {
    fn of(Shape { windows, filters }: Shape) -> Self {
        let Windows { images, channels, down, across } = windows;
        let (patch, pixels) = (down.size * across.size * channels, down.outputs * across.outputs);
        let is_pointwise = patch == channels && down.stride == 1;
        // Enough pixels to pay for packing the weights.
        let most = (SLAB / (patch * pixels)).max(768_usize.div_ceil(pixels));
        let images = if is_pointwise { images } else { even_size(images, most, 1) };
        Self {
            patch,
            input: images * down.inputs * windows.input_row(),
            output: images * pixels * filters,
            patches: (!is_pointwise).then(|| fresh([images * pixels, patch])),
        }
    }

    fn unfold<'a, V: Vector>(&'a mut self, windows: Windows, input: &'a [f32]) -> Matrix<'a> {
        let Some(patches) = &mut self.patches else { return Matrix::new(input, self.patch) };
        let images = input.len() / (windows.down.inputs * windows.input_row());
        let width = windows.across.outputs * self.patch;
        let (patches, rows) =
            (&mut patches[..images * windows.down.outputs * width], task_rows(width));
        for_each::<V, _>(
            patches.chunks_mut(rows * width).enumerate(),
            #[inline(always)]
            |(task, patches)| {
                for (row, start) in (task * rows..).zip((0..patches.len()).step_by(width)) {
                    unfold_row::<V>(windows, input, row, &mut patches[start..]);
                }
            },
        );
        Matrix::new(patches, self.patch)
    }
}

pub(super) fn forward<V: Vector>(
    shape: Shape,
    input: &[f32],
    weight: &[f32],
    bias: Option<&[f32]>,
    out: &mut [f32],
) {
    let mut slabs = Slabs::of(shape);
    let weight = Matrix::new(weight, slabs.patch).transposed();
    for (input, out) in input.chunks(slabs.input).zip(out.chunks_mut(slabs.output)) {
        let patches = slabs.unfold::<V>(shape.windows, input);
        let product = Product::new(patches, weight, MatrixMut::new(out, shape.filters));
        multiply::<V>([product.finished(Finish { bias, ..Finish::default() })]);
    }
}

pub(super) fn backward<V: Vector>(
    shape: Shape,
    [input, weight, grad]: [&[f32]; 3],
    input_grad: Option<&mut [f32]>,
    mut weight_grad: Option<&mut [f32]>,
) {
    let mut slabs = Slabs::of(shape);
    let (patch, weight) = (slabs.patch, Matrix::new(weight, slabs.patch));
    let mut input_grads = input_grad.map(|all| all.chunks_mut(slabs.input));
    for (index, (input, grad)) in
        input.chunks(slabs.input).zip(grad.chunks(slabs.output)).enumerate()
    {
        let grad = Matrix::new(grad, shape.filters);
        if let Some(out) = &mut weight_grad {
            let patches = slabs.unfold::<V>(shape.windows, input);
            let product = Product::new(grad.transposed(), patches, MatrixMut::new(out, patch));
            multiply::<V>([product.finished(Finish::summing(index == 0))]);
        }
        let Some(out) = input_grads.as_mut().and_then(Iterator::next) else { continue };
        let Some(patches) = &mut slabs.patches else {
            multiply::<V>([Product::new(grad, weight, MatrixMut::new(out, patch))]);
            continue;
        };
        let patches = &mut patches[..grad.rows() * patch];
        multiply::<V>([Product::new(grad, weight, MatrixMut::new(patches, patch))]);
        fold::<V>(shape.windows, patches, out);
    }
}

/// Copies the windows of one row of outputs, counted through all images, to the start of `out`.
/// It may write on past them, so rows have to come in order.
#[inline(always)]
fn unfold_row<V: Vector>(windows: Windows, input: &[f32], row: usize, out: &mut [f32]) {
    let Windows { channels, down, across, .. } = windows;
    let (offsets_down, top) = down.window(row % down.outputs);
    let input = &input[(row / down.outputs * down.inputs + top) * windows.input_row()..];
    let run = across.size * channels;
    for column in 0..across.outputs {
        let (offsets, left) = across.window(column);
        let out = &mut out[column * down.size * run..];
        let is_inside = offsets.len() == across.size && offsets_down.len() == down.size;
        if !is_inside {
            out[..down.size * run].fill(0.0);
        }
        for (line, offset_down) in offsets_down.clone().enumerate() {
            let from = &input[line * windows.input_row() + left * channels..];
            let to = &mut out[offset_down * run + offsets.start * channels..];
            if is_inside {
                // Whole vectors, as what they carry past the run is overwritten by the next.
                for at in V::steps(run) {
                    V::load(from, at).store(to, at);
                }
            } else {
                let len = offsets.len() * channels;
                to[..len].copy_from_slice(&from[..len]);
            }
        }
    }
}

/// Adds the gradient of each window onto the pixels that it was copied from.
fn fold<V: Vector>(windows: Windows, patches: &[f32], out: &mut [f32]) {
    let Windows { channels, down, across, .. } = windows;
    let (width, run) = (windows.input_row(), across.size * channels);
    let rows = task_rows(width);
    for_each::<V, _>(
        out.chunks_mut(rows * width).enumerate(),
        #[inline(always)]
        |(task, out)| {
            for (row, out) in (task * rows..).zip(out.chunks_exact_mut(width)) {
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
            }
        },
    );
}
