//! The layer between gradkiln and libtorch: devices, named parameters, weight files, and the code
//! that runs an element-wise formula as one fused pass.
//!
//! [`Tensor`] is `tch`'s own type, so every `tch` model works as it is.
//!
//! ```
//! use gradkiln_backend::{Device, Params, tch::nn};
//!
//! let store = nn::VarStore::new(Device::Cpu);
//! let _head = nn::linear(store.root() / "head", 4, 2, Default::default());
//!
//! let params = Params::from_var_store(&store)?;
//! assert_eq!(params.element_count(), 10);
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("model.safetensors");
//! params.save(&path)?;
//! params.load(&path)?;
//! # Ok::<(), gradkiln_backend::Error>(())
//! ```

pub mod collectives;
#[doc(hidden)]
pub mod gpu;
pub mod kernels;

mod catalogue;
mod device;
mod error;
mod files;
mod float_json;
mod formula;
mod modes;
mod options;
mod params;
mod random;
mod runtime;
mod shim;
mod state;
mod tensor_file;
mod tensors;
mod vector_unit;

pub use catalogue::{Catalogue, Options, closest, suggest};
pub use device::{DeviceChoice, device_name, rough_matmul_kind};
pub use error::{Error, Result, catch_panic};
pub use files::{FolderLock, write_atomically};
pub use float_json::Float;
#[doc(hidden)]
pub use formula::apply_formula_unless;
pub use formula::{Formula, MAX_SLOTS, Operands, Real, UpdatePath, apply_formula};
pub use modes::{Autocast, GradMode, Precision};
pub use params::{Hints, LayerPattern, Mismatch, Param, Params, Scope};
pub use random::Random;
pub use runtime::{Runtime, set_threads, tune_allocator};
pub use state::State;
pub use tch::nn::{Module, ModuleT};
pub use tch::{Device, Kind, Tensor};
pub use tensors::{
    channels_last, float_tensor, norms, ready_value, set_grad, tensor_bytes, tensor_from_array,
    widened,
};
pub use {ndarray, tch};
