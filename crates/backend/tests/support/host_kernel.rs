//! CUDA source compiled for the host, which runs its threads one after another.

use std::cell::Cell;
use std::ffi::{c_uint, c_void};
use std::process::Command;

use libloading::Library;

use crate::gpu::kernel::{Kernel, THREADS};
use crate::{Error, Result};

const BEFORE_KERNEL: &str = r#"
#define __device__
#define __forceinline__ inline
#define __global__
#define __grid_constant__
#define sqrtf __builtin_sqrtf
#define fabsf __builtin_fabsf
static struct { unsigned x; } blockIdx, threadIdx;
"#;

const AFTER_KERNEL: &str = r#"
extern "C" void launch(unsigned blocks, unsigned threads, const Arguments* arguments) {
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) apply(*arguments);
  }
}
"#;

thread_local! {
    pub(super) static LAUNCHES: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct HostKernel {
    launch: unsafe extern "C" fn(c_uint, c_uint, *const c_void),
    _library: Library,
}

impl HostKernel {
    pub(super) fn compile(source: &str) -> Result<Self> {
        Self::build(source).map_err(|error| Error::Cuda(format!("c++: {error}")))
    }

    fn build(source: &str) -> Result<Self, Box<dyn std::error::Error>> {
        let folder = tempfile::tempdir()?;
        std::fs::write(
            folder.path().join("kernel.cpp"),
            [BEFORE_KERNEL, source, AFTER_KERNEL].concat(),
        )?;
        let output = Command::new("c++")
            .args(["-std=c++17", "-O1", "-ffp-contract=off", "-fno-math-errno", "-shared", "-fPIC"])
            .args(["kernel.cpp", "-o", "kernel.so"])
            .current_dir(&folder)
            .output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        // SAFETY: the library has no initialisers, and `launch` has this type and is kept with it.
        unsafe {
            let library = Library::new(folder.path().join("kernel.so"))?;
            Ok(Self { launch: *library.get("launch")?, _library: library })
        }
    }
}

impl Kernel for HostKernel {
    unsafe fn launch(&self, blocks: u32, arguments: *const c_void) -> Result<()> {
        LAUNCHES.set(LAUNCHES.get() + 1);
        // SAFETY: the caller vouches for the arguments.
        unsafe { (self.launch)(blocks, THREADS, arguments) };
        Ok(())
    }
}
