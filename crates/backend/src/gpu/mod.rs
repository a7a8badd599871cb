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
pub mod rehearsal;
mod status;
pub(crate) mod streams;

use std::cell::RefCell;

pub use gradients::{scale_all, undo_if, unscale_all};
pub(crate) use graph::leave_trace;
pub use graph::{Graph, Trace, backward, forbid_waits, take_replays};
pub use inventory::Gpus;
pub use nvrtc::Nvrtc;
pub use status::GpuStatus;
pub use streams::{Marker, free_memory, has_room, release_memory, upload};

use crate::Device;

thread_local! {
    static WARNINGS: RefCell<Vec<String>> = RefCell::default();
}

/// Whether work on `device` is queued: it is a GPU, or the CPU in a [`rehearsal`].
pub fn is_gpu(device: Device) -> bool {
    device.is_cuda() || (device == Device::Cpu && rehearsal::is_on())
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
    .any(|sign| message.contains(sign))
}
