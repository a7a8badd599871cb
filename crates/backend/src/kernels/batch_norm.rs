use std::ffi::CStr;

use super::Activation;
use super::autograd::{Inputs, Node, Operation, apply};
use super::channels::{Gated, combine, deviation_sums, typical_row};
use super::memory::{Layout, dims, empty, read};
use super::simd::Vector;
use crate::{GradMode, Tensor};

/// The tensors and settings of a batch normalisation, with one value for each channel.
#[derive(Clone, Copy, Debug)]
pub struct BatchNormTensors<'a> {
    parameters: [&'a Tensor; 2],
    statistics: [&'a Tensor; 2],
    momentum: f64,
    eps: f64,
}

impl<'a> BatchNormTensors<'a> {
    /// With PyTorch's momentum of 0.1 and `eps` of 1e-5.
    pub fn new(
        weight: &'a Tensor,
        bias: &'a Tensor,
        running_mean: &'a Tensor,
        running_var: &'a Tensor,
    ) -> Self {
        let statistics = [running_mean, running_var];
        Self { parameters: [weight, bias], statistics, momentum: 0.1, eps: 1e-5 }
    }

    /// The fraction of the way that each training batch moves the running statistics.
    #[must_use]
    pub fn momentum(self, momentum: f64) -> Self {
        Self { momentum, ..self }
    }

    /// What is added to the variance.
    #[must_use]
    pub fn eps(self, eps: f64) -> Self {
        Self { eps, ..self }
    }

    fn apply(self, input: &Tensor, shortcut: Option<&Tensor>, train: bool, relu: bool) -> Tensor {
        let Self { parameters: [weight, bias], statistics: [mean, variance], momentum, eps } = self;
        let inputs = [Some(input), Some(weight), Some(bias), Some(mean), Some(variance), shortcut];
        let momentum = if crate::autograd::is_recomputing() { 0.0 } else { momentum };
        apply(BatchNorm { momentum, eps, train, relu, has_shortcut: shortcut.is_some() }, inputs)
    }
}

/// Normalises each channel, as `torch.nn.functional.batch_norm`.
///
/// The kernel takes `[N, C]`, and channels-last images.
pub fn batch_norm(input: &Tensor, tensors: BatchNormTensors, train: bool) -> Tensor {
    tensors.apply(input, None, train, false)
}

/// [`batch_norm`], plus `shortcut` if there is one, and then ReLU, in one pass.
pub fn batch_norm_relu(
    input: &Tensor,
    tensors: BatchNormTensors,
    shortcut: Option<&Tensor>,
    train: bool,
) -> Tensor {
    tensors.apply(input, shortcut, train, true)
}

const INPUT: usize = 0;
const WEIGHT: usize = 1;
const BIAS: usize = 2;
const MEAN: usize = 3;
const VARIANCE: usize = 4;
const SHORTCUT: usize = 5;

struct BatchNorm {
    momentum: f64,
    eps: f64,
    train: bool,
    relu: bool,
    has_shortcut: bool,
}

impl BatchNorm {
    fn by_libtorch(&self, inputs: Inputs<6>, with_statistics: bool) -> Tensor {
        let Self { momentum, eps, train, relu, .. } = *self;
        let [weight, bias] = [WEIGHT, BIAS].map(|index| inputs.get(index));
        let [mean, variance] =
            [MEAN, VARIANCE].map(|at| inputs.get(at).filter(|_| with_statistics));
        let mut out =
            inputs[INPUT].batch_norm(weight, bias, mean, variance, train, momentum, eps, true);
        if let Some(shortcut) = inputs.get(SHORTCUT) {
            out += shortcut;
        }
        if relu { out.relu_() } else { out }
    }

    /// The batch's mean and variance, towards which it moves the running ones.
    fn observe<V: Vector>(
        &self,
        inputs: Inputs<6>,
        input: &[f32],
        channels: usize,
    ) -> [Vec<f64>; 2] {
        let count = (input.len() / channels) as f64;
        // Measured from a value among the data, the squares do not cancel.
        let origin = typical_row(input, channels);
        let [sums, squares] = deviation_sums::<V>(input, &origin, None);
        let mean = Vec::from_iter((0..channels).map(|at| f64::from(origin[at]) + sums[at] / count));
        let variance = sums.iter().zip(squares).map(|(sum, squares)| squares - sum * sum / count);
        // Not `max`, which would hide a NaN.
        let variance =
            Vec::from_iter(variance.map(|all| if all < 0.0 { 0.0 } else { all / count }));

        let _no_grad = GradMode::set(false);
        for (index, values, factor) in
            [(MEAN, &mean, 1.0), (VARIANCE, &variance, count / (count - 1.0))]
        {
            let target = vector_of(channels, |at| values[at] * factor);
            // Through `data`, since libtorch's own update does not count as a write either.
            drop(inputs[index].data().lerp_(&target, self.momentum));
        }
        [mean, variance]
    }
}

impl Operation<6> for BatchNorm {
    const NAME: &CStr = c"FusedBatchNormBackward";

    fn reference(&self, inputs: Inputs<6>) -> Tensor {
        self.by_libtorch(inputs, !self.train)
    }

    fn fall_back(&self, inputs: Inputs<6>) -> Tensor {
        self.by_libtorch(inputs, true)
    }

    fn forward<V: Vector>(&self, inputs: Inputs<6>) -> Option<(Tensor, Vec<Tensor>)> {
        let (shape, layout) =
            (inputs[INPUT].size(), Layout::with_adjacent_channels(&inputs[INPUT]));
        let channels = *shape.get(1)? as usize;
        let fits = matches!(shape.len(), 2 | 4)
            && layout.holds(&inputs[INPUT])
            && (!self.train || inputs[INPUT].numel() > channels)
            && (WEIGHT..=VARIANCE).all(|index| dims(&inputs[index]) == Some([channels]))
            && [MEAN, VARIANCE].iter().all(|&index| !inputs[index].requires_grad())
            && inputs.get(SHORTCUT).is_none_or(|shortcut| shortcut.size() == shape);
        if !fits {
            return None;
        }

        let input = layout.read(&inputs[INPUT]);
        let [mean, variance] = match self.train {
            true => self.observe::<V>(inputs, &input, channels),
            false => [MEAN, VARIANCE]
                .map(|index| read(&inputs[index]).iter().copied().map(f64::from).collect()),
        };
        let mean = vector_of(channels, |at| mean[at]);
        let scale = vector_of(channels, |at| (variance[at] + self.eps).sqrt().recip());
        let [weight, bias, scales] = [&inputs[WEIGHT], &inputs[BIAS], &scale].map(read);
        let slope = gains(&weight, &scales);

        let mut out = layout.empty(&shape);
        let shortcut = inputs.get(SHORTCUT).map(|shortcut| layout.read(shortcut));
        let ones = vec![1.0; channels];
        let other = shortcut.as_deref().map(|values| (Gated { values, gate: None }, &ones[..]));
        combine::<V>(&input, [&read(&mean), &slope, &bias], other, self.relu, &mut out);

        let out = out.into_tensor();
        let saved = [mean, scale]
            .into_iter()
            .chain((self.relu && self.has_shortcut).then(|| out.shallow_clone()))
            .collect();
        Some((out, saved))
    }

    fn backward<V: Vector>(&self, node: &Node<6>, grad: &Tensor) -> [Option<Tensor>; 6] {
        let layout = Layout::with_adjacent_channels(grad);
        let passed = match self.relu && self.has_shortcut {
            true => Activation::Relu.backward::<V>(grad, &node.saved(2), layout).into_tensor(),
            false => grad.shallow_clone(),
        };
        let [input, grad] = [&node.input(INPUT), &passed].map(|all| layout.read(all));
        let [weight, mean, scale] =
            [node.input(WEIGHT), node.saved(0), node.saved(1)].map(|all| read(&all));
        let (channels, count) = (weight.len(), (input.len() / weight.len()) as f64);
        let gain = gains(&weight, &scale);
        let bias = (self.relu && !self.has_shortcut).then(|| read(&node.input(BIAS)));
        let grad = Gated { values: &grad, gate: bias.as_deref().map(|bias| [&gain, bias]) };
        let [sums, along_input] = deviation_sums::<V>(&input, &mean, Some(grad));

        let input_grad = node.needs_grad(INPUT).then(|| {
            // Running statistics do not depend on the batch.
            let factor = |at: usize| if self.train { -f64::from(gain[at]) / count } else { 0.0 };
            let offset = Vec::from_iter((0..channels).map(|at| (factor(at) * sums[at]) as f32));
            let slope = |at: usize| factor(at) * along_input[at] * f64::from(scale[at]).powi(2);
            let slope = Vec::from_iter((0..channels).map(|at| slope(at) as f32));
            let mut out = layout.empty(&passed.size());
            combine::<V>(&input, [&mean, &slope, &offset], Some((grad, &gain)), false, &mut out);
            out.into_tensor()
        });
        [
            input_grad,
            node.needs_grad(WEIGHT)
                .then(|| vector_of(channels, |at| along_input[at] * f64::from(scale[at]))),
            node.needs_grad(BIAS).then(|| vector_of(channels, |at| sums[at])),
            None,
            None,
            node.needs_grad(SHORTCUT).then_some(passed),
        ]
    }
}

/// Both passes need the same bits, as the backward one works out again which outputs ReLU kept.
fn gains(weights: &[f32], scales: &[f32]) -> Vec<f32> {
    weights.iter().zip(scales).map(|(weight, scale)| weight * scale).collect()
}

fn vector_of(len: usize, value: impl Fn(usize) -> f64) -> Tensor {
    let mut vector = empty([len]);
    vector.iter_mut().enumerate().for_each(|(at, out)| *out = value(at) as f32);
    vector.into_tensor()
}
