use gradkiln_backend::{Module, Result, Scope, Tensor, kernels};

use super::{Activation, filled, normal, uniform};
use crate::checks;

/// A matrix product and a bias, as `torch.nn.Linear`.
#[derive(Debug)]
pub struct Linear {
    weight: Tensor,
    bias: Tensor,
}

impl Linear {
    /// Registers `weight` and `bias`, drawn at random.
    pub fn new(scope: Scope, inputs: i64, outputs: i64) -> Result<Self> {
        let weight = uniform(&[outputs, inputs], inputs)?;
        Self::take(scope, weight, &uniform(&[outputs], inputs)?)
    }

    /// Registers `weight` and `bias`, both zero.
    pub fn zeros(scope: Scope, inputs: i64, outputs: i64) -> Result<Self> {
        Self::take(scope, filled(&[outputs, inputs], 0.0)?, &filled(&[outputs], 0.0)?)
    }

    /// Registers a normally distributed `weight`, and a `bias` of zero.
    pub fn normal(scope: Scope, inputs: i64, outputs: i64, std: f64) -> Result<Self> {
        Self::take(scope, normal(&[outputs, inputs], std)?, &filled(&[outputs], 0.0)?)
    }

    /// Registers a `weight` of `[outputs, inputs]` and a `bias` with these initial values.
    pub fn from_values(mut scope: Scope, weight: &Tensor, bias: &Tensor) -> Result<Self> {
        let [outputs, _] = checks::matrix("weight", weight)?;
        checks::vector("bias", bias, outputs)?;
        let weight = scope.parameter("weight", weight)?;
        Ok(Self { weight, bias: scope.parameter("bias", bias)? })
    }

    fn take(mut scope: Scope, weight: Tensor, bias: &Tensor) -> Result<Self> {
        let weight = scope.take_parameter("weight", weight)?;
        Ok(Self { weight, bias: scope.parameter("bias", bias)? })
    }

    /// This layer and then `activation`, in one pass.
    pub fn forward_activation(&self, inputs: &Tensor, activation: Activation) -> Tensor {
        kernels::linear_activation(inputs, &self.weight, Some(&self.bias), activation)
    }

    /// This layer's outputs plus `residual`, in one pass.
    pub fn forward_add(&self, inputs: &Tensor, residual: &Tensor) -> Tensor {
        kernels::linear_add(inputs, &self.weight, Some(&self.bias), residual)
    }
}

impl Module for Linear {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        kernels::linear(inputs, &self.weight, Some(&self.bias))
    }
}
