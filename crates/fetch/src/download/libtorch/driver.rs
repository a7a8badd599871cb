//! Which libtorch suits this machine's GPU, if it has one.

use std::process::Command;

use super::Flavor;
use super::platform::Platform;
use crate::Fetcher;

/// The first major version of NVIDIA's driver that runs CUDA 13.
const MIN_DRIVER: u32 = 580;

impl Fetcher {
    pub(super) fn flavor_for_this_machine(&self) -> Flavor {
        let Some(driver) = driver_version() else {
            return Flavor::Cpu;
        };
        let (flavor, consequence) = if driver < MIN_DRIVER {
            (Flavor::Cpu, format!("the CPU is used, since CUDA 13 needs driver {MIN_DRIVER}"))
        } else if let Err(error) = Platform::current(Flavor::Cuda) {
            (Flavor::Cpu, error.to_string())
        } else {
            (Flavor::Cuda, "taking libtorch with CUDA (set-up's `--device cpu` needs none)".into())
        };
        self.reporter.say(format_args!("Found NVIDIA's driver {driver}: {consequence}"));
        flavor
    }
}

/// `nvidia-smi` also answers in containers and under WSL, where `/proc` may not show the driver.
fn driver_version() -> Option<u32> {
    let query = ["--query-gpu=driver_version", "--format=csv,noheader"];
    let output = Command::new("nvidia-smi").args(query).output().ok()?;
    String::from_utf8_lossy(&output.stdout).split('.').next()?.trim().parse().ok()
}
