//! Convolution of channels-last images as matrix products. The shapes alone choose the method.

mod chunks;
mod im2col;
mod points;
mod transforms;
mod winograd;

use std::ffi::CStr;

use super::MaxPool2d;
use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Layout, NewTensor, Scratch, dims, empty, read};
use super::simd::Vector;
use super::windows::Windows;
use crate::Tensor;
use chunks::{Backward, Forward};
use im2col::Im2col;
use winograd::Winograd;

/// `torch.nn.functional.conv2d`, with no dilation and one group.
///
/// The kernel takes a [`channels_last`](crate::channels_last) weight, and its result has that
/// layout too. Most 3×3 windows at stride 1 use Winograd's method, whose rounding error is a few
/// times that of a direct sum.
pub fn conv2d(
    images: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: i64,
    padding: i64,
) -> Tensor {
    apply(Convolution { stride, padding, pool: None }, [Some(images), Some(weight), bias])
}

/// [`conv2d`] and then `pool`, in one pass that never stores the larger maps.
pub fn conv2d_pooled(
    images: &Tensor,
    weight: &Tensor,
    bias: Option<&Tensor>,
    stride: i64,
    padding: i64,
    pool: MaxPool2d,
) -> Tensor {
    apply(Convolution { stride, padding, pool: Some(pool) }, [Some(images), Some(weight), bias])
}

const INPUT: usize = 0;
const WEIGHT: usize = 1;
const BIAS: usize = 2;

/// The floats that a thread expands its images to at a time, which its caches have to hold.
const CHUNK: usize = 1 << 17;

/// A way to convolve a few images, on the threads that are free.
trait Method {
    /// A thread takes images of its own only if they have so many pixels of output.
    const MIN_PIXELS: usize;

    fn supports(shape: Shape) -> bool;

    /// How many images one thread should take at a time.
    fn chunk_images(shape: Shape) -> usize;

    /// The weights as `forward` wants them, or as `input_grad` does, if not as they are.
    fn prepare<V: Vector>(_shape: Shape, _weight: &[f32], _is_backward: bool) -> Option<Scratch> {
        None
    }

    fn forward<V: Vector>(
        shape: Shape,
        input: &[f32],
        filters: &[f32],
        bias: Option<&[f32]>,
        out: &mut [f32],
    );

    fn input_grad<V: Vector>(shape: Shape, grad: &[f32], filters: &[f32], out: &mut [f32]);

    /// A buffer to sum the weights' gradient in, if not in its own form.
    fn weight_sums(_shape: Shape) -> Option<Scratch> {
        None
    }

    fn add_weight_grad<V: Vector>(
        shape: Shape,
        grad: &[f32],
        input: &[f32],
        sums: &mut [f32],
        is_first: bool,
    );

    /// Turns what was summed in that buffer, if there is one, into the gradient.
    fn finish_weight_grad<V: Vector>(_shape: Shape, _sums: &[f32], _out: &mut [f32]) {}
}

struct Convolution {
    stride: i64,
    padding: i64,
    pool: Option<MaxPool2d>,
}

/// One convolution's sizes.
#[derive(Clone, Copy)]
struct Shape {
    windows: Windows,
    filters: usize,
    pool: Option<(MaxPool2d, Windows)>,
}

impl Shape {
    /// The output pixels of one image, before pooling.
    fn pixels(self) -> usize {
        self.windows.down.outputs * self.windows.across.outputs
    }

    fn result(self) -> [i64; 4] {
        self.pool.map_or(self.windows, |(_, windows)| windows).output_shape(self.filters)
    }
}

impl Convolution {
    fn shape(&self, images: &Tensor, weight: &Tensor) -> Option<Shape> {
        let [filters, channels, height, width] = dims(weight)?;
        let windows = Windows::over(dims(images)?, [height, width], self.stride, self.padding)?;
        let maps = windows.output_shape(filters).map(|side| side as usize);
        let pool = match self.pool {
            Some(pool) => Some((pool, pool.windows(maps)?)),
            None => None,
        };
        let shape = Shape { windows, filters, pool };
        let is_possible = Winograd::supports(shape) || Im2col::supports(shape);
        (windows.channels == channels && is_possible).then_some(shape)
    }
}

impl Operation<3> for Convolution {
    const NAME: &CStr = c"FusedConvolutionBackward";

    fn reference(&self, inputs: Inputs<3>) -> Tensor {
        let (weight, bias) = (&inputs[WEIGHT], inputs.get(BIAS));
        inputs[INPUT].conv2d(weight, bias, self.stride, self.padding, 1, 1).apply_opt(&self.pool)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<3>) -> Option<(Tensor, Vec<Tensor>)> {
        let shape = self.shape(&inputs[INPUT], &inputs[WEIGHT])?;
        let fits = Layout::ChannelsLast.holds(&inputs[WEIGHT])
            && inputs.get(BIAS).is_none_or(|bias| dims(bias) == Some([shape.filters]));
        if !fits {
            return None;
        }
        let [input, weight] =
            [INPUT, WEIGHT].map(|index| Layout::ChannelsLast.read(&inputs[index]));
        let bias = inputs.get(BIAS).map(read);
        let mut out = Layout::ChannelsLast.empty(&shape.result());
        let mut indices = self.pool.map(|_| Layout::ChannelsLast.empty(&shape.result()));

        let pass = Forward { shape, input: &input, weight: &weight, bias: bias.as_deref() };
        match Winograd::supports(shape) {
            true => pass.run::<V, Winograd>(&mut out, indices.as_deref_mut()),
            false => pass.run::<V, Im2col>(&mut out, indices.as_deref_mut()),
        }
        Some((out.into_tensor(), Vec::from_iter(indices.map(NewTensor::into_tensor))))
    }

    fn backward<V: Vector>(&self, node: &Node<3>, grad: &Tensor) -> [Option<Tensor>; 3] {
        let operands = [INPUT, WEIGHT].map(|index| node.input(index));
        let Some(shape) = self.shape(&operands[INPUT], &operands[WEIGHT]) else {
            return [None, None, None];
        };
        let [input, weight, grad] =
            [&operands[INPUT], &operands[WEIGHT], grad].map(|all| Layout::ChannelsLast.read(all));
        let indices = self.pool.map(|_| Layout::ChannelsLast.read(&node.saved(0)));
        let mut grads = [INPUT, WEIGHT, BIAS].map(|index| {
            node.needs_grad(index).then(|| match operands.get(index) {
                Some(operand) => Layout::ChannelsLast.empty(&operand.size()),
                None => empty([shape.filters]),
            })
        });

        let indices = indices.as_deref();
        let pass = Backward { shape, input: &input, weight: &weight, grad: &grad, indices };
        let outs = grads.each_mut().map(Option::as_deref_mut);
        match Winograd::supports(shape) {
            true => pass.run::<V, Winograd>(outs),
            false => pass.run::<V, Im2col>(outs),
        }
        grads.map(|grad| grad.map(NewTensor::into_tensor))
    }
}
