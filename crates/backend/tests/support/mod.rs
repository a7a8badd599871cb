//! Lets tests take a GPU's paths on the CPU. Only the feature `test-support` compiles it.
//!
//! During a [`Simulation`], this thread treats the CPU as a GPU: values count as not yet ready, data
//! sets move to it, generated kernels are built by the host's C++ compiler, and a graph is recorded
//! and replayed by `simulated_graph.cpp`.
#![allow(unsafe_code)]

mod host_kernel;

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::rc::Rc;

use host_kernel::{HostKernel, LAUNCHES};

use crate::gpu::kernel::{KERNEL_CACHE, Kernel};
use crate::gpu::platform::{Cuda, INSTALLED, Platform};
use crate::gpu::{GpuStatus, Gpus};
use crate::shim::{Failure, Handle, check};
use crate::{Device, Result, Tensor};

unsafe extern "C" {
    safe fn gradkiln_simulated_platform() -> *const c_void;
    safe fn gradkiln_forbid_synchronization(is_forbidden: bool);
    fn gradkiln_mark_as_host(tensor: Handle) -> Failure;
}

/// The free memory of the simulated GPU.
const MEMORY: usize = 1 << 28;

/// Changes the source of a kernel before it is compiled.
type Edit = fn(&str) -> String;

thread_local! {
    /// Set during a simulation.
    static EDIT: Cell<Option<Edit>> = const { Cell::new(None) };
    static SOURCES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    static FAKE_GPUS: RefCell<Option<Vec<u32>>> = const { RefCell::new(None) };
    static REPLAYS: Cell<usize> = const { Cell::new(0) };
}

/// CUDA, with the changes that a test has asked for.
struct TestPlatform;

fn is_simulated(device: Device) -> bool {
    device == Device::Cpu && EDIT.get().is_some()
}

impl Platform for TestPlatform {
    fn is_gpu(&self, device: Device) -> bool {
        is_simulated(device) || Cuda.is_gpu(device)
    }

    fn compute_capabilities(&self) -> Vec<Option<u32>> {
        match FAKE_GPUS.with_borrow(Clone::clone) {
            Some(capabilities) => capabilities.into_iter().map(Some).collect(),
            None => Cuda.compute_capabilities(),
        }
    }

    fn cuda_version(&self) -> u32 {
        if FAKE_GPUS.with_borrow(Option::is_some) { 13_000 } else { Cuda.cuda_version() }
    }

    fn free_memory(&self, device: Device) -> Result<usize> {
        if is_simulated(device) { Ok(MEMORY) } else { Cuda.free_memory(device) }
    }

    fn compile(&self, source: &str, device: Device) -> Result<Rc<dyn Kernel>> {
        let (Some(edit), Device::Cpu) = (EDIT.get(), device) else {
            return Cuda.compile(source, device);
        };
        SOURCES.with_borrow_mut(|sources| sources.push(source.to_owned()));
        Ok(Rc::new(HostKernel::compile(&edit(source))?))
    }

    fn graphs(&self) -> *const c_void {
        if is_simulated(Device::Cpu) { gradkiln_simulated_platform() } else { Cuda.graphs() }
    }

    fn on_replay(&self) {
        REPLAYS.set(REPLAYS.get() + 1);
    }
}

/// Runs a test's `body` on the first usable GPU, or without one in a simulation.
///
/// It panics instead of simulating if GRADKILN_REQUIRE_GPU is set.
pub fn on_gpu<T>(body: impl FnOnce(Device) -> T) -> T {
    INSTALLED.set(&TestPlatform);
    if let Some(&gpu) = Gpus::detect().usable().first() {
        return body(Device::Cuda(gpu));
    }
    let is_required = std::env::var_os("GRADKILN_REQUIRE_GPU").is_some_and(|it| !it.is_empty());
    assert!(!is_required, "{}", GpuStatus::detect());
    let _simulation = Simulation::start();
    body(Device::Cpu)
}

/// Runs `body` as if the driver offered GPUs of these compute capabilities, such as 75 for 7.5.
pub fn with_gpus<T>(capabilities: &[u32], body: impl FnOnce() -> T) -> T {
    INSTALLED.set(&TestPlatform);
    let before = FAKE_GPUS.replace(Some(capabilities.to_vec()));
    let outcome = body();
    FAKE_GPUS.set(before);
    outcome
}

/// Makes a CPU tensor count as the host's, where a simulation would take it for the GPU's.
///
/// One that a step makes without naming a device, as `Tensor::from` does, counts so anyway.
pub fn on_host(tensor: Tensor) -> Result<Tensor> {
    // SAFETY: the handle is live.
    check(unsafe { gradkiln_mark_as_host(tensor.as_ptr()) }).map(|()| tensor)
}

/// How many graphs this thread has replayed within [`on_gpu`] since it last asked.
pub fn take_replays() -> usize {
    REPLAYS.take()
}

/// Makes each operation that waits for a real GPU's stream an error, in the whole process.
pub fn forbid_synchronization(is_forbidden: bool) {
    gradkiln_forbid_synchronization(is_forbidden);
}

/// Makes the CPU a GPU for this thread, until it is dropped.
#[must_use]
#[derive(Debug)]
pub struct Simulation(PhantomData<*const ()>);

impl Simulation {
    /// Starts one.
    pub fn start() -> Self {
        Self::with_faulty_compiler(str::to_owned)
    }

    /// Starts one in which the source of each kernel passes through `edit`.
    pub fn with_faulty_compiler(edit: Edit) -> Self {
        INSTALLED.set(&TestPlatform);
        EDIT.set(Some(edit));
        SOURCES.take();
        LAUNCHES.take();
        Self(PhantomData)
    }

    /// The CUDA source of each kernel that it has compiled.
    pub fn sources(&self) -> Vec<String> {
        SOURCES.with_borrow(Clone::clone)
    }

    /// How often it has launched a kernel.
    pub fn launches(&self) -> usize {
        LAUNCHES.get()
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        EDIT.set(None);
        KERNEL_CACHE.with_borrow_mut(|cache| cache.retain(|(device, _), _| device.is_cuda()));
    }
}
