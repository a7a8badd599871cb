//! The layer between gradkiln and libtorch: devices, named parameters, weight files, fused
//! [`kernels`], and [`collectives`] for training in several processes.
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

pub mod autograd;
pub mod collectives;
#[doc(hidden)]
pub mod gpu;
pub mod kernels;
#[doc(hidden)]
pub mod profile;
#[cfg(feature = "test-support")]
#[doc(hidden)]
#[path = "../tests/support/mod.rs"]
pub mod test_support;

mod catalogue;
mod debug_fields;
mod device;
mod error;
mod files;
mod float_json;
mod formula;
mod grad_mode;
mod intercept;
mod interpolation;
mod mapped_file;
mod mismatch;
mod neighbours;
mod non_finite;
mod onnx;
mod options;
mod params;
mod precision;
mod random;
mod runtime;
mod shim;
mod state;
mod tensor_file;
mod tensors;
mod vector_unit;

pub use catalogue::{Catalogue, Options};
pub use device::DeviceChoice;
pub use error::{Error, Result};
pub use float_json::Float;
pub use formula::{Real, UpdatePath};
pub use gpu::streams::Tf32;
pub use grad_mode::GradMode;
pub use mismatch::Mismatch;
pub use onnx::Onnx;
pub use params::{Hints, LayerPattern, Param, Params, Scope, StoredWeights};
pub use precision::{Autocast, Precision};
pub use random::Random;
pub use runtime::{set_threads, tune_allocator};
pub use state::State;
pub use tch::nn::{Module, ModuleT};
pub use tch::{Device, Kind, Tensor};
pub use tensors::{channels_last, set_grad};
pub use {ndarray, tch};

/// What gradkiln's other crates need. Like all that is hidden, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::autograd::node::run_backward;
    pub use crate::catalogue::{closest, suggest};
    pub use crate::device::{
        device_name, device_notice, device_of_rank, device_of_worker, low_precision_matmul_kind,
    };
    pub use crate::error::catch_panic;
    pub use crate::files::{FolderLock, replace_with, write_atomically};
    pub use crate::formula::{Formula, Operands, apply_formula, apply_formula_unless};
    pub use crate::gpu::streams::autotune_convolutions;
    pub use crate::interpolation::{CropMode, Interpolation};
    pub use crate::kernels::attention::attend;
    pub use crate::kernels::batch::gather_images;
    pub use crate::mapped_file::MappedFile;
    pub use crate::neighbours::Neighbours;
    pub use crate::non_finite::{non_finite_origin, non_finite_parameters};
    pub use crate::runtime::{Runtime, memory_of, resident_peak_of};
    pub use crate::shim::{index_tensor, read_doubles, seeded_normal};
    pub use crate::tensor_file::{TensorFile, write_for_pytorch};
    pub use crate::tensors::{
        float_tensor, norms, tensor_bytes, tensor_from_array, upcast_half, value_if_on_host,
    };
}
