use gradkiln_backend::{Module, Result, Scope, Tensor};

use super::uniform;
use crate::checks;

/// A convolution along a sequence, in which no position sees a later one.
///
/// It has the weights of `torch.nn.Conv1d`, and pads with zeros on the left. Sequences are
/// `[N, T, channels]`, as for [`Linear`](super::Linear) and [`LayerNorm`](super::LayerNorm).
#[derive(Debug)]
pub struct CausalConv1d {
    weight: Tensor,
    bias: Tensor,
    dilation: i64,
    padding: i64,
}

impl CausalConv1d {
    /// Registers `weight` and `bias` for windows of `size` positions, which lie `dilation` apart.
    pub fn new(
        mut scope: Scope,
        inputs: i64,
        outputs: i64,
        size: i64,
        dilation: i64,
    ) -> Result<Self> {
        let padding = (checks::size("size", size)? - 1) * checks::size("dilation", dilation)?;
        let fan_in = inputs.saturating_mul(size);
        Ok(Self {
            weight: scope.parameter("weight", &uniform(&[outputs, inputs, size], fan_in)?)?,
            bias: scope.parameter("bias", &uniform(&[outputs], fan_in)?)?,
            dilation,
            padding,
        })
    }
}

impl Module for CausalConv1d {
    fn forward(&self, sequence: &Tensor) -> Tensor {
        // Seen as a channels-last image of one row, it needs no transposed copy, as `conv1d` would.
        let padded = sequence.constant_pad_nd([0, 0, self.padding, 0]);
        let row = padded.unsqueeze(1).permute([0, 3, 1, 2]);
        let weight = self.weight.unsqueeze(2);
        let row = row.conv2d(&weight, Some(&self.bias), 1, 0, [1, self.dilation], 1);
        row.permute([0, 2, 3, 1]).squeeze_dim(1)
    }
}
