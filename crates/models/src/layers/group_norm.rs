use gradkiln_backend::{Module, Result, Scope, Tensor};

use super::{LayerNorm, filled};
use crate::checks;

/// Normalises groups of channels within each example `[N, C, ..]`, as `torch.nn.GroupNorm`.
#[derive(Debug)]
pub struct GroupNorm {
    weight: Tensor,
    bias: Tensor,
    groups: i64,
}

impl GroupNorm {
    /// Registers a scale and a shift for each channel.
    pub fn new(mut scope: Scope, groups: i64, channels: i64) -> Result<Self> {
        checks::divisible_width(("channels", channels), ("groups", groups))?;
        Ok(Self {
            weight: scope.parameter("weight", &filled(&[channels], 1.0)?)?,
            bias: scope.parameter("bias", &filled(&[channels], 0.0)?)?,
            groups,
        })
    }
}

impl Module for GroupNorm {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        inputs.group_norm(self.groups, Some(&self.weight), Some(&self.bias), LayerNorm::EPS, true)
    }
}
