use gradkiln_backend::{Module, Tensor};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Nonlinearity {
    Gelu,
    GeluTanh,
    Relu,
    Silu,
    Tanh,
}

impl Module for Nonlinearity {
    fn forward(&self, inputs: &Tensor) -> Tensor {
        match self {
            Self::Gelu => inputs.gelu("none"),
            Self::GeluTanh => inputs.gelu("tanh"),
            Self::Relu => inputs.relu(),
            Self::Silu => inputs.silu(),
            Self::Tanh => inputs.tanh(),
        }
    }
}
