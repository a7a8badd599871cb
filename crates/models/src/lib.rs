//! Layers and networks with PyTorch's names, order of creation and default initialisation, so that
//! weights move freely between the two. All implement `tch`'s `Module` or `ModuleT`.
//!
//! ```
//! use gradkiln_models::Params;
//! use gradkiln_models::networks::{Architecture, Mlp};
//! use gradkiln_models::tch::{Device, Kind, Tensor};
//!
//! let mut params = Params::new(Device::Cpu);
//! let network = Mlp::default().hidden_dim(32).build(&mut params, &[1, 28, 28], 10)?;
//!
//! let images = Tensor::zeros([5, 1, 28, 28], (Kind::Float, Device::Cpu));
//! assert_eq!(network.forward_t(&images, false).size(), [5, 10]);
//! assert_eq!(params.parameters().next().unwrap().name(), "ln1.weight");
//! # Ok::<(), gradkiln_models::Error>(())
//! ```

pub mod layers;
pub mod losses;
pub mod networks;
pub mod pretrained;
pub mod transformers;

mod checks;

pub use gradkiln_backend::{self as backend, Error, Params, Result, tch};
pub use losses::{cross_entropy, smoothed_cross_entropy};
