use gradkiln_backend::{Module, Result, Scope, Tensor, channels_last};

use super::{Conv2dOptions, uniform};
use crate::checks;

/// A square transposed convolution, as `torch.nn.ConvTranspose2d`. A side of `n` becomes
/// `(n - 1) × stride + size - 2 × padding`.
#[derive(Debug)]
pub struct ConvTranspose2d {
    weight: Tensor,
    bias: Option<Tensor>,
    options: Conv2dOptions,
}

impl ConvTranspose2d {
    /// Registers `weight` and `bias` for windows of `size` by `size`.
    pub fn new(
        mut scope: Scope,
        inputs: i64,
        outputs: i64,
        size: i64,
        options: Conv2dOptions,
    ) -> Result<Self> {
        checks::size("stride", options.stride)?;
        checks::padding(options.padding)?;
        // PyTorch counts the weight's second dimension, which here is the outputs.
        let fan_in = outputs.saturating_mul(size).saturating_mul(size);
        let weight = scope.parameter(
            "weight",
            &channels_last(&uniform(&[inputs, outputs, size, size], fan_in)?)?,
        )?;
        let bias = options.bias.then(|| scope.parameter("bias", &uniform(&[outputs], fan_in)?));
        Ok(Self { weight, bias: bias.transpose()?, options })
    }
}

impl Module for ConvTranspose2d {
    fn forward(&self, images: &Tensor) -> Tensor {
        let Conv2dOptions { stride, padding, .. } = self.options;
        images.conv_transpose2d(
            &self.weight,
            self.bias.as_ref(),
            [stride; 2],
            [padding; 2],
            [0; 2],
            1,
            [1; 2],
        )
    }
}
