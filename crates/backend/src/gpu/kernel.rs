//! A kernel that is compiled at run time.
#![allow(unsafe_code)]

use std::ffi::c_void;

use super::driver::{Context, Function, compute_capability};
use super::nvrtc::Nvrtc;
use super::rehearsal::HostKernel;
use crate::{Device, Result};

/// The threads of one block.
pub(crate) const THREADS: u32 = 256;

/// The function `apply` of some CUDA source, which takes one struct named `Arguments`.
pub(crate) struct Kernel(Code);

enum Code {
    Gpu(Function),
    Rehearsed(HostKernel),
}

impl Kernel {
    pub(crate) fn compile(source: &str, device: Device) -> Result<Self> {
        let Device::Cuda(gpu) = device else {
            return HostKernel::compile(source).map(Code::Rehearsed).map(Self);
        };
        let context = Context::of(gpu)?;
        let cubin = Nvrtc::get()?.compile(source, compute_capability(gpu)?)?;
        // SAFETY: the image is NVRTC's.
        unsafe { context.load(&cubin, c"apply") }.map(Code::Gpu).map(Self)
    }

    /// # Safety
    /// `arguments` must point to the kernel's `Arguments`, with which it must stay in bounds.
    pub(crate) unsafe fn launch(&self, blocks: u32, arguments: *const c_void) -> Result<()> {
        match &self.0 {
            // SAFETY: the caller vouches for the arguments.
            Code::Gpu(function) => unsafe { function.launch(blocks, THREADS, arguments) },
            Code::Rehearsed(kernel) => {
                // SAFETY: as above.
                unsafe { kernel.launch(blocks, THREADS, arguments) };
                Ok(())
            }
        }
    }
}
