//! The GPUs of this machine, and which of them libtorch has code for.

use super::platform::platform;

/// The oldest compute capability of libtorch with CUDA 13. Its build for Arm starts at Ampere.
const OLDEST_FOR_CUDA_13: u32 = if cfg!(target_arch = "aarch64") { 80 } else { 75 };

/// The GPUs that the driver offers, by their index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpus {
    /// Such as 75 for 7.5.
    capabilities: Vec<u32>,
    oldest_usable: u32,
}

impl Gpus {
    /// Asks libtorch and the driver. It starts no work on any GPU.
    pub fn detect() -> Self {
        let capabilities = platform().compute_capabilities();
        let is_limited = !capabilities.is_empty() && platform().cuda_version() >= 13_000;
        let oldest_usable = if is_limited { OLDEST_FOR_CUDA_13 } else { 0 };
        // A GPU whose capability is unknown is left to libtorch.
        let capabilities = capabilities.iter().map(|known| known.unwrap_or(oldest_usable));
        Self { capabilities: capabilities.collect(), oldest_usable }
    }

    /// How many there are, usable or not.
    pub fn count(&self) -> usize {
        self.capabilities.len()
    }

    /// The indices of those that can be used.
    pub fn usable(&self) -> Vec<usize> {
        (0..self.count()).filter(|&gpu| self.capabilities[gpu] >= self.oldest_usable).collect()
    }

    /// A clause that says why the others cannot, if there are any.
    pub fn too_old(&self) -> Option<String> {
        let dotted = |capability: u32| format!("{}.{}", capability / 10, capability % 10);
        let old: Vec<_> = (self.capabilities.iter().enumerate())
            .filter(|&(_, &capability)| capability < self.oldest_usable)
            .map(|(gpu, &capability)| format!("cuda:{gpu} has {}", dotted(capability)))
            .collect();
        let (needed, found) = (dotted(self.oldest_usable), old.join(" and "));
        (!old.is_empty()).then(|| {
            format!("libtorch needs a GPU of compute capability {needed} or newer, and {found}")
        })
    }
}
