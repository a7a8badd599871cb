use gradkiln_backend::{Module, Result, Scope, Tensor, kernels};

use super::filled;
use crate::checks;

/// Normalises over the last dimension, as `torch.nn.LayerNorm`.
#[derive(Debug)]
pub struct LayerNorm {
    weight: Tensor,
    bias: Tensor,
    eps: f64,
}

impl LayerNorm {
    /// What PyTorch adds to the variance by default.
    pub const EPS: f64 = 1e-5;

    /// Registers a scale and a shift for each of `width` features.
    pub fn new(scope: Scope, width: i64) -> Result<Self> {
        Self::with_eps(scope, width, Self::EPS)
    }

    /// As [`new`](Self::new), with `eps` added to the variance.
    pub fn with_eps(mut scope: Scope, width: i64, eps: f64) -> Result<Self> {
        Ok(Self {
            eps: checks::positive("eps", eps)?,
            weight: scope.parameter("weight", &filled(&[width], 1.0)?)?,
            bias: scope.parameter("bias", &filled(&[width], 0.0)?)?,
        })
    }
}

impl Module for LayerNorm {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        kernels::layer_norm(inputs, &self.weight, &self.bias, self.eps)
    }
}
