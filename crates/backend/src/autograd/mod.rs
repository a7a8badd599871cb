//! What `tch` lacks of autograd: derivatives inside a loss, a backward pass of your own, hooks on
//! gradients, and activation checkpointing.
//!
//! ```
//! use gradkiln_backend::{Tensor, autograd::gradient};
//!
//! let x = Tensor::from_slice(&[1.0, 2.0]).set_requires_grad(true);
//! let slope = gradient(&x.pow_tensor_scalar(3), &x)?;
//! assert_eq!(Vec::<f64>::try_from(gradient(&slope, &x)?)?, [6.0, 12.0]);
//! # Ok::<(), gradkiln_backend::Error>(())
//! ```

mod checkpoint;
mod closure;
mod function;
mod gradients;
mod hook;
pub(crate) mod node;

pub use checkpoint::{Checkpointed, checkpoint, is_recomputing};
pub use function::{Function, Pass};
pub use gradients::{gradient, gradient_values, gradients};
pub use hook::{Hook, on_gradient};
