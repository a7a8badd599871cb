//! NVIDIA's driver, which `cudarc` opens at run time so that a program starts without it.
//!
//! It uses `cudarc`'s lower layer. The safe one would make its own context current, and cannot
//! launch on a stream of libtorch's.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::sync::LazyLock;

use cudarc::driver::result::{self, DriverError, device, module, primary_ctx};
use cudarc::driver::sys::{self, CUdevice_attribute::*};

use super::kernel::{Kernel, THREADS};
use super::streams::current_stream;
use crate::{Error, Result};

/// `cudarc` panics if the library or a function is missing, so this comes before any other call.
fn require_driver() -> Result<()> {
    // SAFETY: CUDA's own runtime loads the driver in the same way. The symbol, which is the newest
    // that this file uses, is not called here.
    static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe {
        sys::is_culib_present()
            && sys::culib().get::<*const c_void>("cuDevicePrimaryCtxRetain").is_ok()
    });
    if *IS_PRESENT { Ok(()) } else { Err(Error::Cuda("NVIDIA's driver cannot be opened".into())) }
}

fn cuda_error(error: DriverError) -> Error {
    let text = error.error_string().unwrap_or(c"unknown").to_string_lossy();
    Error::Cuda(format!("{text} (CUDA error {})", error.0 as u32))
}

/// The newest CUDA that the driver runs, as 1000 × major + 10 × minor, if there is a driver.
pub(super) fn version() -> Option<u32> {
    require_driver().ok()?;
    let mut version = 0;
    // SAFETY: this call needs no initialisation.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().ok()?;
    u32::try_from(version).ok()
}

/// Initialises the driver, which fails if it has no GPU. It may be called any number of times.
pub(super) fn init() -> Result<()> {
    require_driver()?;
    result::init().map_err(cuda_error)
}

fn device_of(gpu: usize) -> Result<sys::CUdevice> {
    init()?;
    device::get(gpu as c_int).map_err(cuda_error)
}

/// Such as 90 for `sm_90`. Asking makes no context, and so takes none of the GPU's memory.
pub(super) fn compute_capability(gpu: usize) -> Result<u32> {
    let device = device_of(gpu)?;
    // SAFETY: the device is the driver's.
    let attribute = |name| unsafe { device::get_attribute(device, name) }.map_err(cuda_error);
    let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok((10 * major + minor) as u32)
}

/// A kernel in a GPU's primary context, which is libtorch's. It stays until the process ends.
pub(super) struct CudaKernel {
    gpu: usize,
    context: sys::CUcontext,
    function: sys::CUfunction,
}

impl CudaKernel {
    /// # Safety
    /// `cubin` must be a whole image from NVRTC, as the driver is not told its length.
    pub(super) unsafe fn load(gpu: usize, cubin: &[u8], name: &CStr) -> Result<Self> {
        let device = device_of(gpu)?;
        // SAFETY: the device is the driver's.
        let context = unsafe { primary_ctx::retain(device) }.map_err(cuda_error)?;
        // SAFETY: the caller vouches for the image.
        let function = in_context(context, || unsafe {
            module::get_function(module::load_data(cubin.as_ptr().cast())?, name.to_owned())
        })?;
        Ok(Self { gpu, context, function })
    }
}

impl Kernel for CudaKernel {
    unsafe fn launch(&self, blocks: u32, arguments: *const c_void) -> Result<()> {
        let stream = current_stream(self.gpu)?.cast();
        let (grid, block) = ((blocks, 1, 1), (THREADS, 1, 1));
        let arguments = &mut [arguments.cast_mut()];
        // SAFETY: the caller vouches for the arguments, which the driver only copies.
        in_context(self.context, || unsafe {
            result::launch_kernel(self.function, grid, block, 0, stream, arguments)
        })
    }
}

/// This thread may have no current context, or another GPU's.
fn in_context<T>(
    context: sys::CUcontext,
    call: impl FnOnce() -> Result<T, DriverError>,
) -> Result<T> {
    // SAFETY: the context is retained.
    unsafe { sys::cuCtxPushCurrent_v2(context) }.result().map_err(cuda_error)?;
    let outcome = call();
    // SAFETY: this undoes the push.
    unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
    outcome.map_err(cuda_error)
}
