//! Fused operations with their own backward pass, for any `tch` model.
//!
//! Each gives libtorch's result and gradient up to rounding, and like a `tch` operation it panics
//! on a bad shape. A kernel runs on `f32` CPU tensors, on Linux with AVX2, AVX-512 or NEON.
//! libtorch's own operations run instead everywhere else, under tracing, for a second derivative,
//! and in a build of this crate below `opt-level = 2`. So they do under autocast, unless it is to
//! `bf16` on AVX-512's instructions for that. No result depends on a timing, so a seeded run repeats
//! bit for bit.
//!
//! ```
//! use gradkiln_backend::kernels::{self, Activation};
//! use gradkiln_backend::{Device, Kind, Tensor, tch::nn};
//!
//! let store = nn::VarStore::new(Device::Cpu);
//! let layer = nn::linear(store.root(), 20, 30, Default::default());
//! let inputs = Tensor::randn([5, 20], (Kind::Float, Device::Cpu));
//!
//! let fused = kernels::linear_activation(&inputs, &layer.ws, layer.bs.as_ref(), Activation::Gelu);
//! assert!(fused.allclose(&inputs.apply(&layer).gelu("none"), 1e-5, 1e-5, false));
//! ```
#![cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    allow(dead_code, unused_variables)
)]

mod activation;
pub(crate) mod attention;
mod autograd;
pub(crate) mod batch;
mod batch_norm;
mod channels;
mod convolution;
mod cross_entropy;
mod dropout;
mod embedding_bag;
mod ensemble;
mod gemm;
mod layer_norm;
mod linear;
mod low_rank;
mod matrix;
mod max_pool;
mod memory;
mod rms_norm;
mod rotary;
mod row_product;
mod simd;
mod softmax;
mod sums;
mod swiglu;
#[cfg(test)]
mod tests;
mod threads;
mod vocabulary_loss;
mod windows;

pub use activation::Activation;
pub use attention::{AttentionSpec, packed_attention, self_attention};
pub use batch_norm::{BatchNormTensors, batch_norm, batch_norm_relu};
pub use convolution::{conv2d, conv2d_pooled};
pub use cross_entropy::cross_entropy;
pub use dropout::dropout_add;
pub use embedding_bag::embedding_bag;
pub use ensemble::ensemble_linear;
pub use layer_norm::layer_norm;
pub use linear::{linear, linear_activation, linear_add};
pub use low_rank::linear_low_rank;
pub use max_pool::MaxPool2d;
pub use rms_norm::rms_norm;
pub use rotary::rotary;
pub use row_product::RowWeights;
pub use simd::choice::{KernelMode, are_in_use};
pub use swiglu::swiglu;
pub use vocabulary_loss::linear_cross_entropy;
