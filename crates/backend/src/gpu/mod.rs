//! What the other crates need to keep a GPU busy. It is not part of the promised interface.
//!
//! A GPU does its work later, in the order in which the host queued it. Whatever reads a value
//! waits for all of that work, and the GPU then idles until the host has queued more.

mod driver;
mod gradients;
mod graph;
mod inventory;
pub(crate) mod kernel;
mod nvrtc;
pub(crate) mod platform;
mod status;
pub(crate) mod streams;

use std::cell::RefCell;

pub use gradients::{restore_if, scale_all, unscale_all};
pub use graph::{Graph, Trace, backward};
pub(crate) use graph::{HOOKS, stop_tracing};
pub use inventory::Gpus;
pub use nvrtc::Nvrtc;
use platform::platform;
pub use status::GpuStatus;
pub use streams::{Marker, indices, release_memory, upload};

use crate::{Device, Result};

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = RefCell::default();
}

/// Whether work on `device` is queued, so that reading a value waits for it.
#[inline]
pub fn is_gpu(device: Device) -> bool {
    platform().is_gpu(device)
}

/// Whether Rust code may work directly on the memory of a tensor on `device`.
#[inline]
pub fn is_host(device: Device) -> bool {
    device == Device::Cpu && !is_gpu(device)
}

/// The bytes that are free on a GPU. Any other device has none.
pub fn free_memory(device: Device) -> Result<usize> {
    platform().free_memory(device)
}

/// Whether `device` is a GPU on which `bytes` of data would leave three quarters of its free memory.
pub fn fits_in_memory(device: Device, bytes: usize) -> Result<bool> {
    Ok(bytes < free_memory(device)? / 4)
}

/// Why this thread has fallen back to a slower path since it last asked.
pub fn take_warnings() -> Vec<String> {
    WARNINGS.take()
}

/// Leaves a message for [`take_warnings`].
pub fn warn(message: String) {
    WARNINGS.with_borrow_mut(|warnings| warnings.push(message));
}

/// Whether a message of libtorch says that a GPU's or the host's memory ran out.
pub fn is_out_of_memory(message: &str) -> bool {
    [
        "CUDA out of memory",
        "CUDA error: out of memory",
        "_STATUS_ALLOC_FAILED",
        "DefaultCPUAllocator:",
    ]
    .iter()
    .any(|pattern| message.contains(pattern))
}
