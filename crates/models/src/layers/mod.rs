//! Layers. Each registers its tensors in the [`Scope`](gradkiln_backend::Scope) that it is given.
//!
//! They run the backend's fused [`kernels`](gradkiln_backend::kernels) where those apply. Methods
//! such as [`Linear::forward_activation`] also fuse the step that follows.
//!
//! Initial values are drawn on the CPU, so a seed gives the same weights on every device.

mod attention;
mod batch_norm;
mod causal_conv1d;
mod columns;
mod conv2d;
mod conv_transpose2d;
mod drop_path;
mod embedding;
mod group_norm;
mod layer_norm;
mod linear;
mod lora;
mod number_embedding;
mod recurrent;
mod row_embedding;
mod transformer_block;

use gradkiln_backend::{Device, Error, Kind, Result, Tensor};

pub use attention::{AttentionOptions, MultiheadAttention};
pub use batch_norm::BatchNorm;
pub use causal_conv1d::CausalConv1d;
pub use columns::{Columns, NumberColumn, TextColumn};
pub use conv_transpose2d::ConvTranspose2d;
pub use conv2d::{Conv2d, Conv2dOptions};
pub(crate) use drop_path::DropPath;
pub use embedding::Embedding;
pub use gradkiln_backend::kernels::{Activation, MaxPool2d};
pub use group_norm::GroupNorm;
pub use layer_norm::LayerNorm;
pub use linear::Linear;
pub(crate) use lora::Adapter;
pub use lora::{Lora, LoraOptions};
pub use recurrent::{Gru, Lstm, Recurrent, RecurrentOptions};
pub(crate) use row_embedding::RowEmbedding;
pub(crate) use transformer_block::{BlockConfig, TransformerBlock};

/// Past this, a typo in a size would exhaust memory instead of giving an error.
const MAX_ELEMENTS: i64 = 1 << 31;

/// An `f32` tensor of `value`, for a layer's sizes that are not yet checked.
pub(crate) fn filled(shape: &[i64], value: f64) -> Result<Tensor> {
    let elements = shape
        .iter()
        .try_fold(1_i64, |elements, &side| elements.checked_mul(side).filter(|_| side >= 1));
    if elements.is_none_or(|elements| elements > MAX_ELEMENTS) {
        return Err(Error::BadArgument(format!(
            "a layer cannot have the shape {shape:?}: each size must be at least 1, and their product at most 2^31"
        )));
    }
    Ok(Tensor::f_full(shape, value, (Kind::Float, Device::Cpu))?)
}

/// An `f32` tensor drawn from a normal distribution about zero.
pub(crate) fn normal(shape: &[i64], std: f64) -> Result<Tensor> {
    Ok(filled(shape, 0.0)?.f_normal_(0.0, std)?)
}

/// PyTorch's default for weights and biases: uniform within `1 / sqrt(fan_in)` of zero.
pub(crate) fn uniform(shape: &[i64], fan_in: i64) -> Result<Tensor> {
    let bound = (fan_in as f64).sqrt().recip();
    Ok(filled(shape, 0.0)?.f_uniform_(-bound, bound)?)
}
