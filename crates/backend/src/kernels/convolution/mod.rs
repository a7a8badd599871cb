//! Convolution of channels-last images as matrix products. The shapes alone choose the method.

mod patches;
mod transforms;
mod winograd;

use std::ffi::CStr;

use super::autograd::{Inputs, Node, Operation, apply};
use super::memory::{Fresh, Layout, read, sides};
use super::simd::Vector;
use super::sums::column_sums;
use super::windows::Windows;
use crate::Tensor;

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
    apply(Convolution { stride, padding }, [Some(images), Some(weight), bias])
}

const INPUT: usize = 0;
const WEIGHT: usize = 1;
const BIAS: usize = 2;

/// The floats that a batch is expanded to at a time: a few megabytes, for the last cache.
const SLAB: usize = 1 << 20;

struct Convolution {
    stride: i64,
    padding: i64,
}

/// One convolution's sizes.
#[derive(Clone, Copy)]
struct Shape {
    windows: Windows,
    filters: usize,
}

impl Convolution {
    fn shape(&self, images: &Tensor, weight: &Tensor) -> Option<Shape> {
        let [filters, channels, height, width] = sides(weight)?;
        let windows = Windows::over(images, [height, width], self.stride, self.padding)?;
        (windows.channels == channels).then_some(Shape { windows, filters })
    }
}

impl Operation<3> for Convolution {
    const NAME: &CStr = c"FusedConvolutionBackward";

    fn reference(&self, inputs: Inputs<3>) -> Tensor {
        inputs[INPUT].conv2d(&inputs[WEIGHT], inputs.get(BIAS), self.stride, self.padding, 1, 1)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<3>) -> Option<(Tensor, Vec<Tensor>)> {
        let shape = self.shape(&inputs[INPUT], &inputs[WEIGHT])?;
        let fits = Layout::ChannelsLast.holds(&inputs[WEIGHT])
            && inputs.get(BIAS).is_none_or(|bias| sides(bias) == Some([shape.filters]));
        if !fits {
            return None;
        }
        let [input, weight] =
            [INPUT, WEIGHT].map(|index| Layout::ChannelsLast.read(&inputs[index]));
        let bias = inputs.get(BIAS).map(read);
        let mut out = Layout::ChannelsLast.fresh(&shape.windows.output_shape(shape.filters));
        let forward =
            if winograd::suits(shape) { winograd::forward::<V> } else { patches::forward::<V> };
        forward(shape, &input, &weight, bias.as_deref(), &mut out);
        Some((out.into_tensor(), Vec::new()))
    }

    fn backward<V: Vector>(&self, node: &Node<3>, grad: &Tensor) -> [Option<Tensor>; 3] {
        let operands = [INPUT, WEIGHT].map(|index| node.input(index));
        let Some(shape) = self.shape(&operands[INPUT], &operands[WEIGHT]) else {
            return [None, None, None];
        };
        let [mut input_grad, mut weight_grad] = [INPUT, WEIGHT].map(|index| {
            node.wants(index).then(|| Layout::ChannelsLast.fresh(&operands[index].size()))
        });
        let [input, weight, grad] =
            [&operands[INPUT], &operands[WEIGHT], grad].map(|all| Layout::ChannelsLast.read(all));

        let backward =
            if winograd::suits(shape) { winograd::backward::<V> } else { patches::backward::<V> };
        backward(
            shape,
            [&input, &weight, &grad],
            input_grad.as_deref_mut(),
            weight_grad.as_deref_mut(),
        );
        [
            input_grad.map(Fresh::into_tensor),
            weight_grad.map(Fresh::into_tensor),
            node.wants(BIAS).then(|| column_sums::<V>(&grad, shape.filters)),
        ]
    }
}
