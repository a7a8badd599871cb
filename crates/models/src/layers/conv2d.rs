use gradkiln_backend::{Module, Result, Scope, Tensor, channels_last, kernels, options};

use super::{MaxPool2d, uniform};
use crate::checks;

options! {
    /// The settings of a [`Conv2d`], with PyTorch's defaults.
    pub struct Conv2dOptions {
        /// The distance between windows.
        stride: i64 = 1,
        /// The zeros added on each side.
        padding: i64 = 0,
        /// Whether it has a bias.
        bias: bool = true,
    }
}

/// A square convolution, as `torch.nn.Conv2d`. It computes in channels-last layout, which is faster.
#[derive(Debug)]
pub struct Conv2d {
    weight: Tensor,
    bias: Option<Tensor>,
    options: Conv2dOptions,
}

impl Conv2d {
    /// Registers `weight` and `bias` for windows of `size` by `size`.
    pub fn new(
        scope: Scope,
        inputs: i64,
        outputs: i64,
        size: i64,
        options: Conv2dOptions,
    ) -> Result<Self> {
        let fan_in = inputs.saturating_mul(size).saturating_mul(size);
        let weight = uniform(&[outputs, inputs, size, size], fan_in)?;
        let bias = options.bias.then(|| uniform(&[outputs], fan_in)).transpose()?;
        Self::from_values(scope, &weight, bias.as_ref(), options)
    }

    pub(crate) fn from_values(
        mut scope: Scope,
        weight: &Tensor,
        bias: Option<&Tensor>,
        options: Conv2dOptions,
    ) -> Result<Self> {
        checks::size("stride", options.stride)?;
        checks::padding(options.padding)?;
        Ok(Self {
            weight: scope.parameter("weight", &channels_last(weight)?)?,
            bias: bias.map(|bias| scope.parameter("bias", bias)).transpose()?,
            options,
        })
    }

    /// This layer and then `pool`, in one pass that never stores the larger maps.
    pub fn forward_pooled(&self, images: &Tensor, pool: MaxPool2d) -> Tensor {
        let Conv2dOptions { stride, padding, .. } = self.options;
        kernels::conv2d_pooled(images, &self.weight, self.bias.as_ref(), stride, padding, pool)
    }
}

impl Module for Conv2d {
    fn forward(&self, images: &Tensor) -> Tensor {
        let Conv2dOptions { stride, padding, .. } = self.options;
        kernels::conv2d(images, &self.weight, self.bias.as_ref(), stride, padding)
    }
}
