use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, dims};
use super::simd::Vector;
use super::threads::{for_each, for_each_row, task_rows};
use super::windows::Windows;
use crate::{Module, Tensor};

/// The largest value of each square window, as `torch.nn.MaxPool2d`.
///
/// The kernel takes channels-last images, such as [`conv2d`](super::conv2d) gives.
#[derive(Clone, Copy, Debug)]
pub struct MaxPool2d {
    size: i64,
    stride: i64,
    padding: i64,
    relu: bool,
}

/// The index of a maximum that ReLU cut off, and so gets no gradient.
const NO_INDEX: f32 = -1.0;

impl MaxPool2d {
    /// Windows of `size` by `size` that do not overlap.
    pub fn new(size: i64) -> Self {
        Self { size, stride: size, padding: 0, relu: false }
    }

    /// The distance between windows.
    #[must_use]
    pub fn stride(self, stride: i64) -> Self {
        Self { stride, ..self }
    }

    /// How far a window may reach past each side.
    #[must_use]
    pub fn padding(self, padding: i64) -> Self {
        Self { padding, ..self }
    }

    /// Applies ReLU in the same pass. Before or after the pooling, it gives the same result.
    #[must_use]
    pub fn with_relu(self) -> Self {
        Self { relu: true, ..self }
    }

    pub(super) fn windows(self, images: [usize; 4]) -> Option<Windows> {
        // A float must hold each index in a window exactly.
        let is_valid = (1..=4096).contains(&self.size) && self.padding <= self.size / 2;
        let size = is_valid.then_some(self.size as usize)?;
        Windows::over(images, [size; 2], self.stride, self.padding)
    }

    /// Pools any number of images, and stores the index of each maximum in its window.
    pub(super) fn pool<V: Vector>(
        self,
        windows: Windows,
        input: &[f32],
        out: &mut [f32],
        indices: &mut [f32],
    ) {
        let width = windows.across.outputs * windows.channels;
        let rows = task_rows(width);
        for_each::<V, _>(
            out.chunks_mut(rows * width).zip(indices.chunks_mut(rows * width)).enumerate(),
            #[inline(always)]
            |(task, (out, indices))| {
                let parts = out.chunks_exact_mut(width).zip(indices.chunks_exact_mut(width));
                for (row, (out, indices)) in (task * rows..).zip(parts) {
                    // The commonest windows get loops of a known length.
                    match self.is_two_by_two() {
                        true => {
                            pool_row::<V>(windows.two_by_two(), input, row, self.relu, out, indices)
                        }
                        false => pool_row::<V>(windows, input, row, self.relu, out, indices),
                    }
                }
            },
        );
    }

    /// Gives each maximum the gradient of its window.
    pub(super) fn unpool<V: Vector>(
        self,
        windows: Windows,
        grad: &[f32],
        indices: &[f32],
        out: &mut [f32],
    ) {
        for_each_row::<V>(
            out,
            windows.input_row(),
            #[inline(always)]
            |row, out| match self.is_two_by_two() {
                true => unpool_row::<V>(windows.two_by_two(), grad, indices, row, out),
                false => unpool_row::<V>(windows, grad, indices, row, out),
            },
        );
    }

    #[inline(always)]
    fn is_two_by_two(self) -> bool {
        (self.size, self.stride, self.padding) == (2, 2, 0)
    }
}

impl Module for MaxPool2d {
    fn forward(&self, images: &Tensor) -> Tensor {
        apply(*self, [Some(images)])
    }
}

impl Operation<1> for MaxPool2d {
    const NAME: &CStr = c"FusedMaxPoolBackward";

    fn reference(&self, inputs: Inputs<1>) -> Tensor {
        let mut pooled = inputs[0].max_pool2d(self.size, self.stride, self.padding, 1, false);
        if self.relu { pooled.relu_() } else { pooled }
    }

    fn forward<V: Vector>(&self, inputs: Inputs<1>) -> Option<(Tensor, Vec<Tensor>)> {
        let windows = self.windows(dims(&inputs[0])?)?;
        if !Layout::ChannelsLast.holds(&inputs[0]) {
            return None;
        }
        let shape = windows.output_shape(windows.channels);
        let [mut out, mut indices] = [(); 2].map(|()| Layout::ChannelsLast.empty(&shape));
        self.pool::<V>(windows, &Layout::ChannelsLast.read(&inputs[0]), &mut out, &mut indices);
        Some((out.into_tensor(), vec![indices.into_tensor()]))
    }

    fn backward<V: Vector>(&self, node: &Node<1>, grad: &Tensor) -> [Option<Tensor>; 1] {
        [dims(&node.input(0)).and_then(|images| self.windows(images)).map(|windows| {
            let [grad, indices] = [grad, &node.saved(0)].map(|all| Layout::ChannelsLast.read(all));
            let mut out = Layout::ChannelsLast.empty(&windows.input_shape());
            self.unpool::<V>(windows, &grad, &indices, &mut out);
            out.into_tensor()
        })]
    }
}

/// One row of results, counted through all images, and the index of each maximum in its window.
#[inline(always)]
fn pool_row<V: Vector>(
    windows: Windows,
    input: &[f32],
    row: usize,
    relu: bool,
    out: &mut [f32],
    indices: &mut [f32],
) {
    let Windows { channels, down, across, .. } = windows;
    let (offsets_down, top) = down.window(row % down.outputs);
    let input = &input[(row / down.outputs * down.inputs + top) * windows.input_row()..];
    let pixels = out.chunks_exact_mut(channels).zip(indices.chunks_exact_mut(channels));
    for (column, (out, indices)) in pixels.enumerate() {
        let (offsets, left) = across.window(column);
        let first = V::splat((offsets_down.start * across.size + offsets.start) as i32 as f32);
        for at in V::steps(channels) {
            let (mut best, mut argmax) = (V::splat(f32::NEG_INFINITY), first);
            let (mut row_start, mut row_index) = (left * channels + at, first);
            for _ in offsets_down.clone() {
                let (mut start, mut index) = (row_start, row_index);
                for _ in offsets.clone() {
                    // Lanes past the last channel read the next pixel, and are not stored.
                    let value = V::load(input, start);
                    // As in libtorch, the first of equals wins, and NaN beats any number.
                    argmax = value.if_equal(value, best.if_less(value, index, argmax), index);
                    best = value.if_equal(value, value.max(best), value);
                    (start, index) = (start + channels, index + V::splat(1.0));
                }
                row_start += windows.input_row();
                row_index = row_index + V::splat(across.size as f32);
            }
            if relu {
                best = best.relu();
                argmax = best.if_equal(V::zero(), V::splat(NO_INDEX), argmax);
            }
            best.store(out, at);
            argmax.store(indices, at);
        }
    }
}

/// The gradient of one row of the input, counted through all images.
#[inline(always)]
fn unpool_row<V: Vector>(
    windows: Windows,
    grad: &[f32],
    indices: &[f32],
    row: usize,
    out: &mut [f32],
) {
    let Windows { channels, down, across, .. } = windows;
    let width = across.outputs * channels;
    out.fill(0.0);
    for (output_row, offset_down) in down.covering(row % down.inputs) {
        let start = (row / down.inputs * down.outputs + output_row) * width;
        let [grad, indices] =
            [grad, indices].map(|all| all[start..][..width].chunks_exact(channels));
        for (column, (grad, indices)) in grad.zip(indices).enumerate() {
            let (offsets, left) = across.window(column);
            let first = V::splat((offset_down * across.size + offsets.start) as i32 as f32);
            for at in V::steps(channels) {
                let (argmax, grad, mut index) = (V::load(indices, at), V::load(grad, at), first);
                for pixel in left..left + offsets.len() {
                    let out = &mut out[pixel * channels..][..channels];
                    argmax.if_equal(index, grad, V::zero()).add_into(out, at);
                    index = index + V::splat(1.0);
                }
            }
        }
    }
}
