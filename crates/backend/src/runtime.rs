//! What this process computes with, and its process-wide settings.

use std::path::PathBuf;

use serde::Serialize;

use crate::gpu::Gpus;
use crate::vector_unit::VectorUnit;
use crate::{Error, Result, shim};

/// A description of the loaded libtorch and the machine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Runtime {
    /// The version of libtorch that the program was built for.
    pub libtorch_version: String,
    /// The folder that libtorch was loaded from, where the system tells.
    pub libtorch_dir: Option<PathBuf>,
    /// Whether libtorch's CUDA library is loaded.
    pub cuda_loaded: bool,
    /// The number of usable GPUs.
    pub gpus: usize,
    /// The number of threads of one operation.
    pub threads: usize,
    /// The vector instructions that fused kernels use.
    pub vector_instructions: &'static str,
}

impl Runtime {
    /// Describes this process.
    pub fn detect() -> Self {
        Self {
            libtorch_version: shim::version(),
            libtorch_dir: shim::loaded_libtorch_dir(),
            cuda_loaded: tch::utils::has_cudart(),
            gpus: Gpus::detect().usable().len(),
            threads: tch::get_num_threads() as usize,
            vector_instructions: VectorUnit::best().name(),
        }
    }
}

/// Sets how many threads libtorch and the fused kernels use. Call it before the first operation.
pub fn set_threads(count: usize) -> Result<()> {
    // OpenMP ends the process when it cannot start a thread.
    const MAX_THREADS: usize = 1024;
    if !(1..=MAX_THREADS).contains(&count) {
        return Err(Error::BadArgument(format!(
            "threads must be from 1 to {MAX_THREADS}, not {count}"
        )));
    }
    tch::set_num_threads(count as i32);
    Ok(())
}

/// Makes glibc keep freed memory for the next step. Elsewhere it does nothing.
///
/// By default each large activation is mapped, faulted in page by page and unmapped on every step.
/// The setting holds for the whole process, which then stays at its peak size.
pub fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for threshold in [libc::M_MMAP_THRESHOLD, libc::M_TRIM_THRESHOLD] {
        #[allow(unsafe_code)]
        // SAFETY: `mallopt` takes the allocator's lock, and ignores a value that it cannot use.
        unsafe {
            libc::mallopt(threshold, 1 << 30)
        };
    }
}

/// The bytes that a model on `device` could take at most: a GPU's free memory, or the machine's
/// within a container's limit. `None` where that is not known.
pub fn memory_of(device: tch::Device) -> Option<u64> {
    if device.is_cuda() {
        return crate::gpu::free_memory(device).ok().map(|bytes| bytes as u64);
    }
    let number_in = |path| {
        let text = std::fs::read_to_string(path).ok()?;
        text.split_whitespace().find_map(|word| word.parse::<u64>().ok())
    };
    let limits = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let total = number_in("/proc/meminfo").map(|kilobytes| kilobytes * 1024);
    limits.into_iter().filter_map(number_in).chain(total).min()
}

/// Runs `body`, and returns the most bytes that this process then held in memory, where the system tells.
pub fn resident_peak_of<T>(body: impl FnOnce() -> T) -> (T, Option<u64>) {
    const RESET_PEAK: &str = "5";
    // If that is refused, an earlier peak counts too, which errs on the safe side.
    let _ = std::fs::write("/proc/self/clear_refs", RESET_PEAK);
    let (outcome, status) =
        (body(), std::fs::read_to_string("/proc/self/status").unwrap_or_default());
    let peak = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse::<u64>().ok()
    });
    (outcome, peak.map(|kilobytes| kilobytes * 1024))
}
