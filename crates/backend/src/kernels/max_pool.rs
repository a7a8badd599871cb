use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::Layout;
use super::simd::Vector;
use super::threads::{for_each, task_rows};
use super::windows::Windows;
use crate::Tensor;

/// The largest value of each square window, as `torch.nn.functional.max_pool2d`.
///
/// The kernel takes channels-last images, such as [`conv2d`](super::conv2d) gives.
pub fn max_pool2d(images: &Tensor, size: i64, stride: i64, padding: i64) -> Tensor {
    apply(MaxPool { size, stride, padding, relu: false }, [Some(images)])
}

/// [`max_pool2d`] and ReLU in one pass. Their order makes no difference to the result.
pub fn max_pool2d_relu(images: &Tensor, size: i64, stride: i64, padding: i64) -> Tensor {
    apply(MaxPool { size, stride, padding, relu: true }, [Some(images)])
}

/// The place of a winner that ReLU cut off, and so gets no gradient.
const NOWHERE: f32 = -1.0;

struct MaxPool {
    size: i64,
    stride: i64,
    padding: i64,
    relu: bool,
}

impl MaxPool {
    fn windows(&self, images: &Tensor) -> Option<Windows> {
        // A float must hold each place in a window exactly.
        let is_valid = (1..=4096).contains(&self.size) && self.padding <= self.size / 2;
        Windows::over(
            images,
            [is_valid.then_some(self.size as usize)?; 2],
            self.stride,
            self.padding,
        )
    }
}

impl Operation<1> for MaxPool {
    const NAME: &CStr = c"FusedMaxPoolBackward";

    fn reference(&self, inputs: Inputs<1>) -> Tensor {
        let mut pooled = inputs[0].max_pool2d(self.size, self.stride, self.padding, 1, false);
        if self.relu { pooled.relu_() } else { pooled }
    }

    fn forward<V: Vector>(&self, inputs: Inputs<1>) -> Option<(Tensor, Vec<Tensor>)> {
        let windows =
            self.windows(&inputs[0]).filter(|_| Layout::ChannelsLast.holds(&inputs[0]))?;
        let input = Layout::ChannelsLast.read(&inputs[0]);
        let shape = windows.output_shape(windows.channels);
        let [mut out, mut places] = [(); 2].map(|()| Layout::ChannelsLast.fresh(&shape));

        let (width, relu) = (windows.across.outputs * windows.channels, self.relu);
        let rows = task_rows(width);
        for_each::<V, _>(
            out.chunks_mut(rows * width).zip(places.chunks_mut(rows * width)).enumerate(),
            #[inline(always)]
            |(task, (out, places))| {
                let parts = out.chunks_exact_mut(width).zip(places.chunks_exact_mut(width));
                for (row, (out, places)) in (task * rows..).zip(parts) {
                    pool_row::<V>(windows, &input, row, relu, out, places);
                }
            },
        );
        Some((out.into_tensor(), vec![places.into_tensor()]))
    }

    fn backward<V: Vector>(&self, node: &Node<1>, grad: &Tensor) -> [Option<Tensor>; 1] {
        let Some(windows) = self.windows(&node.input(0)) else { return [None] };
        let [grad, places] = [grad, &node.kept(0)].map(|all| Layout::ChannelsLast.read(all));
        let mut out = Layout::ChannelsLast.fresh(&windows.input_shape());

        let width = windows.input_row();
        let rows = task_rows(width);
        for_each::<V, _>(
            out.chunks_mut(rows * width).enumerate(),
            #[inline(always)]
            |(task, out)| {
                for (row, out) in (task * rows..).zip(out.chunks_exact_mut(width)) {
                    spread_row::<V>(windows, &grad, &places, row, out);
                }
            },
        );
        [Some(out.into_tensor())]
    }
}

/// One row of results, counted through all images, and each winner's place in its window.
#[inline(always)]
fn pool_row<V: Vector>(
    windows: Windows,
    input: &[f32],
    row: usize,
    relu: bool,
    out: &mut [f32],
    places: &mut [f32],
) {
    let Windows { channels, down, across, .. } = windows;
    let (offsets_down, top) = down.window(row % down.outputs);
    let input = &input[(row / down.outputs * down.inputs + top) * windows.input_row()..];
    let pixels = out.chunks_exact_mut(channels).zip(places.chunks_exact_mut(channels));
    for (column, (out, places)) in pixels.enumerate() {
        let (offsets, left) = across.window(column);
        let first = V::splat((offsets_down.start * across.size + offsets.start) as i32 as f32);
        for at in V::steps(channels) {
            let (mut best, mut winner) = (V::splat(f32::NEG_INFINITY), first);
            let (mut row_start, mut row_place) = (left * channels + at, first);
            for _ in offsets_down.clone() {
                let (mut start, mut place) = (row_start, row_place);
                for _ in offsets.clone() {
                    // Lanes past the last channel read the next pixel, and are not stored.
                    let value = V::load(input, start);
                    // As in libtorch, the first of equals wins, and NaN beats any number.
                    winner = value.if_equal(value, best.if_less(value, place, winner), place);
                    best = value.if_equal(value, value.max(best), value);
                    (start, place) = (start + channels, place + V::splat(1.0));
                }
                row_start += windows.input_row();
                row_place = row_place + V::splat(across.size as f32);
            }
            if relu {
                best = best.relu();
                winner = best.if_equal(V::zero(), V::splat(NOWHERE), winner);
            }
            best.store(out, at);
            winner.store(places, at);
        }
    }
}

/// The gradient of one row of the input, counted through all images.
#[inline(always)]
fn spread_row<V: Vector>(
    windows: Windows,
    grad: &[f32],
    places: &[f32],
    row: usize,
    out: &mut [f32],
) {
    let Windows { channels, down, across, .. } = windows;
    let width = across.outputs * channels;
    out.fill(0.0);
    for (output_row, offset_down) in down.covering(row % down.inputs) {
        let start = (row / down.inputs * down.outputs + output_row) * width;
        let [grad, places] = [grad, places].map(|all| all[start..][..width].chunks_exact(channels));
        for (column, (grad, places)) in grad.zip(places).enumerate() {
            let (offsets, left) = across.window(column);
            for (pixel, offset) in (left..).zip(offsets) {
                let place = V::splat((offset_down * across.size + offset) as i32 as f32);
                let out = &mut out[pixel * channels..][..channels];
                for at in V::steps(channels) {
                    let share = V::load(places, at).if_equal(place, V::load(grad, at), V::zero());
                    share.add_into(out, at);
                }
            }
        }
    }
}
