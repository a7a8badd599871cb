//! Kernels that are compiled at run time.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::rc::Rc;

use crate::{Device, Result};

/// The threads of one block.
pub(crate) const THREADS: u32 = 256;

/// The function `apply` of some CUDA source, which takes one struct named `Arguments`.
pub(crate) trait Kernel {
    /// Queues it on libtorch's current stream. The arguments are copied before this returns.
    ///
    /// # Safety
    /// `arguments` must point to the kernel's `Arguments`, with which it must stay in bounds.
    unsafe fn launch(&self, blocks: u32, arguments: *const c_void) -> Result<()>;
}

/// By device and code. `None` marks a kernel that failed, so that it is tried only once.
type Cache = HashMap<(Device, String), Option<Rc<dyn Kernel>>>;

thread_local! {
    pub(crate) static KERNEL_CACHE: RefCell<Cache> = RefCell::default();
}
