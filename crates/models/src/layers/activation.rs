use gradkiln_backend::{Module, Tensor};
use serde::{Deserialize, Serialize};

/// An element-wise function between two layers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Activation {
    /// `torch.nn.ReLU`.
    Relu,
    /// `torch.nn.GELU`, in its exact form.
    Gelu,
}

impl Module for Activation {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        match self {
            Self::Relu => inputs.relu(),
            Self::Gelu => inputs.gelu("none"),
        }
    }
}
