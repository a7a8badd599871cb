//! Whether a GPU can be used, and if not, why.

use super::{Gpus, driver};

const SET_UP_CUDA: &str =
    "give `--device cuda` to `gradkiln-setup` or to `cargo xtask setup`, and build again";

/// Whether this process can use a GPU. It prints as a clause, such as `there is no NVIDIA
/// driver`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant and fields")]
pub enum GpuStatus {
    #[error("there {}", describe_count(.0.usable().len()))]
    Ready(Gpus),
    /// Every GPU is too old for libtorch, as this clause says.
    #[error("{0}")]
    OldGpus(String),
    #[error("this libtorch has no CUDA, and there is no NVIDIA driver")]
    CpuMachine,
    #[error("this libtorch has no CUDA, though there is an NVIDIA driver")]
    CpuLibtorch,
    #[error("there is no NVIDIA driver, though libtorch has CUDA")]
    NoDriver,
    /// Both versions are 1000 × major + 10 × minor.
    #[error(
        "the NVIDIA driver is too old: it runs CUDA {}, and libtorch has CUDA {}",
        dotted(*supported),
        dotted(*needed)
    )]
    OldDriver { supported: u32, needed: u32 },
    #[error("the NVIDIA driver offers no GPU: {0}")]
    NoGpu(String),
}

impl GpuStatus {
    /// Asks libtorch and the driver.
    pub fn detect() -> Self {
        let needed = tch::utils::has_cudart().then(|| tch::utils::version_cudart() as u32);
        let init_error = || driver::init().err().map(|error| error.to_string());
        let gpus = Gpus::detect();
        match gpus.too_old() {
            _ if !gpus.usable().is_empty() => Self::Ready(gpus),
            Some(reason) => Self::OldGpus(reason),
            None => Self::without_gpus(needed, driver::version(), init_error),
        }
    }

    fn without_gpus(
        needed: Option<u32>,
        supported: Option<u32>,
        init_error: impl FnOnce() -> Option<String>,
    ) -> Self {
        match (needed, supported) {
            (None, None) => Self::CpuMachine,
            (None, Some(_)) => Self::CpuLibtorch,
            (Some(_), None) => Self::NoDriver,
            // A driver runs every CUDA of its major version.
            (Some(needed), Some(supported)) if supported / 1000 < needed / 1000 => {
                Self::OldDriver { supported, needed }
            }
            _ => Self::NoGpu(init_error().unwrap_or_else(|| "it gives no reason".into())),
        }
    }

    /// What the user can do to get a GPU, unless one is usable already.
    pub fn fix(&self) -> Option<String> {
        Some(match self {
            Self::Ready(_) => return None,
            Self::OldGpus(_) => "use a newer GPU".into(),
            Self::CpuMachine => format!("on a machine with an NVIDIA GPU, {SET_UP_CUDA}"),
            Self::CpuLibtorch => SET_UP_CUDA.into(),
            Self::NoDriver => {
                "install NVIDIA's driver, or start the container with `--gpus all`".into()
            }
            Self::OldDriver { needed, .. } => match needed / 1000 {
                13 => "update the driver to 580 or newer".into(),
                major => format!("update the driver to one for CUDA {major}"),
            },
            Self::NoGpu(_) => "check `nvidia-smi` and CUDA_VISIBLE_DEVICES".into(),
        })
    }
}

fn describe_count(usable: usize) -> String {
    if usable == 1 { "is 1 usable GPU".into() } else { format!("are {usable} usable GPUs") }
}

fn dotted(version: u32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_problem_has_its_own_message_and_fix() {
        for (needed, supported, finding, fix) in [
            (None, None, "no CUDA, and there is no NVIDIA driver", "on a machine with"),
            (
                None,
                Some(13_000),
                "no CUDA, though there is an NVIDIA driver",
                "`--device cuda` to `gradkiln-setup`",
            ),
            (Some(13_000), None, "no NVIDIA driver, though libtorch has CUDA", "install NVIDIA's"),
            (Some(13_000), Some(12_040), "runs CUDA 12.4, and libtorch has CUDA 13.0", "to 580"),
            (Some(13_010), Some(13_000), "offers no GPU: it is hidden", "CUDA_VISIBLE_DEVICES"),
        ] {
            let status = GpuStatus::without_gpus(needed, supported, || Some("it is hidden".into()));
            assert!(status.to_string().contains(finding), "{status}");
            assert!(status.fix().is_some_and(|found| found.contains(fix)), "{status}");
        }
    }
}
