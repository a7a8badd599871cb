use gradkiln_backend::{Module, Result, Scope, Tensor};

use super::normal;
use crate::checks;

/// A table of vectors that `i64` indices look up, as `torch.nn.Embedding`.
#[derive(Debug)]
pub struct Embedding {
    weight: Tensor,
}

impl Embedding {
    /// Registers a `weight` of `count` vectors, drawn from the standard normal distribution.
    pub fn new(mut scope: Scope, count: i64, width: i64) -> Result<Self> {
        Ok(Self { weight: scope.take_parameter("weight", normal(&[count, width], 1.0)?)? })
    }

    /// Registers a `weight` of `[count, width]` with these initial values.
    pub fn from_values(mut scope: Scope, weight: &Tensor) -> Result<Self> {
        checks::matrix("weight", weight)?;
        Ok(Self { weight: scope.parameter("weight", weight)? })
    }
}

impl Module for Embedding {
    fn forward(&self, indices: &Tensor) -> Tensor {
        const NO_PADDING_INDEX: i64 = -1;
        Tensor::embedding(&self.weight, indices, NO_PADDING_INDEX, false, false)
    }
}
