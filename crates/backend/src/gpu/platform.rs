//! What runs a GPU's work. That is CUDA, unless a test has installed a simulator.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::rc::Rc;

use super::driver::{self, CudaKernel};
use super::kernel::Kernel;
use super::nvrtc::Nvrtc;
use super::streams;
use crate::{Device, Error, Result};

unsafe extern "C" {
    safe fn gradkiln_cuda_platform() -> *const c_void;
}

pub(crate) trait Platform {
    /// Whether work on `device` is queued, so that reading a value waits for it.
    fn is_gpu(&self, device: Device) -> bool;

    /// That of each GPU, such as 75 for 7.5, or `None` if the driver does not tell.
    fn compute_capabilities(&self) -> Vec<Option<u32>>;

    /// libtorch's, as 1000 × major + 10 × minor. Ask only if there is a GPU.
    fn cuda_version(&self) -> u32;

    /// The bytes that are free on a GPU. Any other device has none.
    fn free_memory(&self, device: Device) -> Result<usize>;

    fn compile(&self, source: &str, device: Device) -> Result<Rc<dyn Kernel>>;

    /// The `Platform` of `csrc/platform.h`, which captures and replays graphs.
    fn graphs(&self) -> *const c_void;

    /// Called after a graph has done the work of a step.
    fn on_replay(&self) {}
}

#[cfg(feature = "test-support")]
thread_local! {
    pub(crate) static INSTALLED: std::cell::Cell<&'static dyn Platform> =
        const { std::cell::Cell::new(&Cuda) };
}

#[inline]
pub(crate) fn platform() -> &'static dyn Platform {
    #[cfg(feature = "test-support")]
    return INSTALLED.get();
    #[cfg(not(feature = "test-support"))]
    &Cuda
}

pub(crate) struct Cuda;

impl Platform for Cuda {
    #[inline]
    fn is_gpu(&self, device: Device) -> bool {
        device.is_cuda()
    }

    fn compute_capabilities(&self) -> Vec<Option<u32>> {
        let gpus = 0..tch::Cuda::device_count() as usize;
        gpus.map(|gpu| driver::compute_capability(gpu).ok()).collect()
    }

    fn cuda_version(&self) -> u32 {
        tch::utils::version_cudart() as u32
    }

    fn free_memory(&self, device: Device) -> Result<usize> {
        match device {
            Device::Cuda(gpu) => streams::free_memory(gpu),
            _ => Ok(0),
        }
    }

    fn compile(&self, source: &str, device: Device) -> Result<Rc<dyn Kernel>> {
        let Device::Cuda(gpu) = device else {
            return Err(Error::Cuda("only a GPU can run a generated kernel".into()));
        };
        let cubin = Nvrtc::get()?.compile(source, driver::compute_capability(gpu)?)?;
        // SAFETY: the image is NVRTC's.
        Ok(Rc::new(unsafe { CudaKernel::load(gpu, &cubin, c"apply") }?))
    }

    fn graphs(&self) -> *const c_void {
        gradkiln_cuda_platform()
    }
}
