//! Lets tests take a GPU's paths on the CPU.
//!
//! During a [`Rehearsal`], this thread treats the CPU as a GPU: values count as not yet ready, data
//! sets move to it, generated kernels are built by the host's C++ compiler, and a graph is recorded
//! and replayed by `csrc/rehearsal.cpp`.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{c_uint, c_void};
use std::io::Write;
use std::marker::PhantomData;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use libloading::Library;

use super::Gpus;
use crate::formula::forget_kernels;
use crate::shim::{Failure, Handle, check};
use crate::{Device, Error, Result, Tensor};

unsafe extern "C" {
    fn gradkiln_mark_as_host(tensor: Handle) -> Failure;
}

/// The free memory of the pretended GPU.
pub(super) const MEMORY: usize = 1 << 28;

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

struct Script {
    edit: fn(&str) -> String,
    sources: Vec<String>,
    launches: usize,
}

thread_local! {
    static SCRIPT: RefCell<Option<Script>> = const { RefCell::new(None) };
    static GPUS: RefCell<Option<Vec<u32>>> = const { RefCell::new(None) };
}

/// Whether this thread is in a rehearsal.
pub fn is_on() -> bool {
    SCRIPT.with_borrow(Option::is_some)
}

/// Whether GRADKILN_REQUIRE_GPU is set, so that a test must fail instead of rehearsing.
fn is_gpu_required() -> bool {
    std::env::var_os("GRADKILN_REQUIRE_GPU").is_some_and(|value| !value.is_empty())
}

/// Runs a test's `body` on the first usable GPU, or without one in a rehearsal.
pub fn on_gpu<T>(body: impl FnOnce(Device) -> T) -> T {
    let device = Gpus::detect().usable().first().map_or(Device::Cpu, |&gpu| Device::Cuda(gpu));
    assert!(device.is_cuda() || !is_gpu_required(), "{}", super::GpuStatus::detect());
    let _rehearsal = (!device.is_cuda()).then(Rehearsal::start);
    body(device)
}

/// Runs `body` as if the driver offered GPUs of these compute capabilities, such as 75 for 7.5.
pub fn with_gpus<T>(capabilities: &[u32], body: impl FnOnce() -> T) -> T {
    let before = GPUS.replace(Some(capabilities.to_vec()));
    let outcome = body();
    GPUS.set(before);
    outcome
}

pub(super) fn pretended_gpus() -> Option<Vec<u32>> {
    GPUS.with_borrow(Clone::clone)
}

/// Makes a CPU tensor count as the host's, where a rehearsal would take it for the GPU's.
///
/// One that a step makes without naming a device, as `Tensor::from` does, counts so anyway.
pub fn on_host(tensor: Tensor) -> Result<Tensor> {
    // SAFETY: the handle is live.
    check(unsafe { gradkiln_mark_as_host(tensor.as_ptr()) }).map(|()| tensor)
}

/// A rehearsal on this thread, until it is dropped.
#[must_use]
#[derive(Debug)]
pub struct Rehearsal(PhantomData<*const ()>);

impl Rehearsal {
    /// Starts one.
    pub fn start() -> Self {
        Self::with_faulty_compiler(str::to_owned)
    }

    /// Starts one in which the source of each kernel passes through `edit`.
    pub fn with_faulty_compiler(edit: fn(&str) -> String) -> Self {
        SCRIPT.set(Some(Script { edit, sources: Vec::new(), launches: 0 }));
        Self(PhantomData)
    }

    /// The CUDA source of each kernel that it has compiled.
    pub fn sources(&self) -> Vec<String> {
        SCRIPT.with_borrow(|script| script.iter().flat_map(|it| it.sources.clone()).collect())
    }

    /// How often it has launched a kernel.
    pub fn launches(&self) -> usize {
        SCRIPT.with_borrow(|script| script.as_ref().map_or(0, |it| it.launches))
    }
}

impl Drop for Rehearsal {
    fn drop(&mut self) {
        SCRIPT.set(None);
        forget_kernels(Device::Cpu);
    }
}

/// CUDA source compiled for the host, which runs its threads one after another.
pub(super) struct HostKernel {
    launch: unsafe extern "C" fn(c_uint, c_uint, *const c_void),
    _library: Library,
}

impl HostKernel {
    pub(super) fn compile(source: &str) -> Result<Self> {
        let source = SCRIPT.with_borrow_mut(|script| {
            script.iter_mut().for_each(|script| script.sources.push(source.to_owned()));
            script.as_ref().map_or(String::new(), |script| (script.edit)(source))
        });
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (process, count) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let folder = std::env::temp_dir().join(format!("gradkiln-kernel-{process}-{count}"));
        let built = std::fs::create_dir(&folder).map_err(Into::into).and_then(|()| {
            let built = Self::build(&source, &folder.join("kernel.so"));
            let _ = std::fs::remove_dir_all(&folder);
            built
        });
        built.map_err(|error| Error::Cuda(format!("c++: {error}")))
    }

    fn build(source: &str, file: &std::path::Path) -> Result<Self, Box<dyn std::error::Error>> {
        let mut compiler = Command::new("c++")
            .args(["-std=c++17", "-O1", "-ffp-contract=off", "-fno-math-errno", "-shared", "-fPIC"])
            .args(["-x", "c++", "-", "-o"])
            .arg(file)
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut input = compiler.stdin.take().ok_or("it has no input")?;
        input.write_all([BEFORE_KERNEL, source, AFTER_KERNEL].concat().as_bytes())?;
        drop(input);
        let output = compiler.wait_with_output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        // SAFETY: the library has no initialisers, and `launch` has this type and is kept with it.
        unsafe {
            let library = Library::new(file)?;
            Ok(Self { launch: *library.get(b"launch")?, _library: library })
        }
    }

    /// # Safety
    /// `arguments` must point to the kernel's `Arguments`, with which it must stay in bounds.
    pub(super) unsafe fn launch(&self, blocks: u32, threads: u32, arguments: *const c_void) {
        SCRIPT.with_borrow_mut(|script| script.iter_mut().for_each(|it| it.launches += 1));
        // SAFETY: the caller vouches for the arguments.
        unsafe { (self.launch)(blocks, threads, arguments) }
    }
}
