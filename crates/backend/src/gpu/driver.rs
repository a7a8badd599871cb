//! NVIDIA's driver, opened at run time so that a program starts without it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;

use super::streams::current_stream;
use crate::{Error, Result};

type Pointer = *mut c_void;

/// Declares a struct that holds a library and these functions of it, which return a status.
macro_rules! library {
    ($name:ident { $($function:ident($($argument:ty),*);)* }) => {
        #[allow(non_snake_case)]
        struct $name {
            $($function: unsafe extern "C" fn($($argument),*) -> c_int,)*
            _library: Library,
        }

        impl $name {
            fn of(library: Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: the types are those of NVIDIA's header, and the library is kept.
                    $($function: *unsafe { library.get(stringify!($function).as_bytes()) }?,)*
                    _library: library,
                })
            }
        }
    };
}
pub(super) use library;

library!(Driver {
    cuDriverGetVersion(&mut c_int);
    cuGetErrorString(c_int, &mut *const c_char);
    cuInit(c_uint);
    cuDeviceGet(&mut c_int, c_int);
    cuDeviceGetAttribute(&mut c_int, c_int, c_int);
    cuDevicePrimaryCtxRetain(&mut Pointer, c_int);
    cuCtxPushCurrent_v2(Pointer);
    cuCtxPopCurrent_v2(&mut Pointer);
    cuModuleLoadData(&mut Pointer, *const c_void);
    cuModuleGetFunction(&mut Pointer, Pointer, *const c_char);
    cuLaunchKernel(
        Pointer, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Pointer,
        *const *const c_void, *const *const c_void
    );
});

impl Driver {
    fn get() -> Result<&'static Self> {
        static DRIVER: OnceLock<Option<Driver>> = OnceLock::new();
        let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
        // SAFETY: CUDA's own runtime loads the driver in the same way.
        let open = || unsafe { Library::new(name) }.and_then(Self::of).ok();
        let driver = DRIVER.get_or_init(open).as_ref();
        driver.ok_or_else(|| Error::Cuda(format!("the driver's {name} cannot be opened")))
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        let mut text = ptr::null();
        // SAFETY: the driver gives null or a static C string.
        let text = unsafe {
            (self.cuGetErrorString)(status, &mut text);
            if text.is_null() { c"unknown" } else { CStr::from_ptr(text) }
        };
        Err(Error::Cuda(format!("{} (CUDA error {status})", text.to_string_lossy())))
    }
}

/// The newest CUDA that the driver runs, as 1000 × major + 10 × minor, if there is a driver.
pub(super) fn version() -> Option<u32> {
    let (driver, mut version) = (Driver::get().ok()?, 0);
    // SAFETY: this call needs no initialisation.
    driver.check(unsafe { (driver.cuDriverGetVersion)(&mut version) }).ok()?;
    u32::try_from(version).ok()
}

/// Starts the driver, which fails if it has no GPU to offer.
pub(super) fn start() -> Result<()> {
    let driver = Driver::get()?;
    // SAFETY: it may be called any number of times.
    driver.check(unsafe { (driver.cuInit)(0) })
}

/// Such as 90 for `sm_90`. Asking makes no context, and so takes none of the GPU's memory.
pub(super) fn compute_capability(gpu: usize) -> Result<u32> {
    const MAJOR: c_int = 75;
    const MINOR: c_int = 76;
    start()?;
    let (driver, mut device, mut major, mut minor) = (Driver::get()?, 0, 0, 0);
    // SAFETY: the driver is started, and checks the index.
    unsafe {
        driver.check((driver.cuDeviceGet)(&mut device, gpu as c_int))?;
        driver.check((driver.cuDeviceGetAttribute)(&mut major, MAJOR, device))?;
        driver.check((driver.cuDeviceGetAttribute)(&mut minor, MINOR, device))?;
    }
    Ok((10 * major + minor) as u32)
}

/// The context that libtorch uses on one GPU.
pub(super) struct Context {
    driver: &'static Driver,
    gpu: usize,
    handle: Pointer,
}

/// A kernel on a GPU. It stays loaded until the process ends.
pub(super) struct Function {
    context: Context,
    handle: Pointer,
}

impl Context {
    pub(super) fn of(gpu: usize) -> Result<Self> {
        start()?;
        let (driver, mut device, mut handle) = (Driver::get()?, 0, ptr::null_mut());
        // SAFETY: the driver is started, and checks the index.
        unsafe {
            driver.check((driver.cuDeviceGet)(&mut device, gpu as c_int))?;
            driver.check((driver.cuDevicePrimaryCtxRetain)(&mut handle, device))?;
        }
        Ok(Self { driver, gpu, handle })
    }

    /// # Safety
    /// `cubin` must be a whole image from NVRTC, as the driver is not told its length.
    pub(super) unsafe fn load(self, cubin: &[u8], name: &CStr) -> Result<Function> {
        let (driver, mut module, mut handle) = (self.driver, ptr::null_mut(), ptr::null_mut());
        // SAFETY: the caller vouches for the image.
        self.within(|| unsafe { (driver.cuModuleLoadData)(&mut module, cubin.as_ptr().cast()) })?;
        // SAFETY: the module was just loaded.
        self.within(|| unsafe {
            (driver.cuModuleGetFunction)(&mut handle, module, name.as_ptr())
        })?;
        Ok(Function { context: self, handle })
    }

    /// This thread may have no current context, or another GPU's.
    fn within(&self, call: impl FnOnce() -> c_int) -> Result<()> {
        // SAFETY: the context is retained.
        self.driver.check(unsafe { (self.driver.cuCtxPushCurrent_v2)(self.handle) })?;
        let status = call();
        // SAFETY: this undoes the push.
        unsafe { (self.driver.cuCtxPopCurrent_v2)(&mut ptr::null_mut()) };
        self.driver.check(status)
    }
}

impl Function {
    /// Queues it on libtorch's current stream. The driver copies `argument` before this returns.
    ///
    /// # Safety
    /// `argument` must point to the kernel's one argument, with which it must stay in bounds.
    pub(super) unsafe fn launch(
        &self,
        blocks: u32,
        threads: u32,
        argument: *const c_void,
    ) -> Result<()> {
        let stream = current_stream(self.context.gpu)?;
        let launch = self.context.driver.cuLaunchKernel;
        // SAFETY: the caller vouches for the argument.
        self.context.within(|| unsafe {
            launch(self.handle, blocks, 1, 1, threads, 1, 1, 0, stream, &argument, ptr::null())
        })
    }
}
