use gradkiln_backend::{Module, Result, Scope, Tensor};

use super::{filled, normal, uniform};

/// A matrix product and a bias, as `torch.nn.Linear`.
#[derive(Debug)]
pub struct Linear {
    weight: Tensor,
    bias: Tensor,
}

impl Linear {
    /// Registers `weight` and `bias`, drawn at random.
    pub fn new(scope: Scope, inputs: i64, outputs: i64) -> Result<Self> {
        Self::from_values(
            scope,
            &uniform(&[outputs, inputs], inputs)?,
            &uniform(&[outputs], inputs)?,
        )
    }

    /// Registers `weight` and `bias`, both zero.
    pub fn zeros(scope: Scope, inputs: i64, outputs: i64) -> Result<Self> {
        Self::from_values(scope, &filled(&[outputs, inputs], 0.0)?, &filled(&[outputs], 0.0)?)
    }

    /// Registers a normally distributed `weight`, and a `bias` of zero.
    pub fn normal(scope: Scope, inputs: i64, outputs: i64, std: f64) -> Result<Self> {
        Self::from_values(scope, &normal(&[outputs, inputs], std)?, &filled(&[outputs], 0.0)?)
    }

    /// Registers a `weight` of `[outputs, inputs]` and a `bias` with these initial values.
    pub fn from_values(mut scope: Scope, weight: &Tensor, bias: &Tensor) -> Result<Self> {
        Ok(Self {
            weight: scope.parameter("weight", weight)?,
            bias: scope.parameter("bias", bias)?,
        })
    }
}

impl Module for Linear {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        inputs.linear(&self.weight, Some(&self.bias))
    }
}
