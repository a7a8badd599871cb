//! The official builds of libtorch for each system.

use std::env::consts::{ARCH, OS};

use super::Flavor;
use crate::{Error, LIBTORCH_VERSION};

/// A wheel is a zip file. The Python version in its name has no bearing on the parts that we use.
#[derive(Clone, Copy)]
pub(super) struct Wheel {
    pub(super) file: &'static str,
    pub(super) sha256: &'static str,
}

pub(super) struct Platform {
    pub(super) os: &'static str,
    pub(super) arch: &'static str,
    pub(super) torch: Wheel,
    /// Where the wheel is a CUDA build, those that even its CPU library cannot load without.
    pub(super) nvidia: &'static [Wheel],
    /// The zip for the CPU, for which no digest is pinned.
    pub(super) zip: Option<&'static str>,
}

impl Platform {
    pub(super) fn current(flavor: Flavor) -> Result<&'static Self, Error> {
        let found = PLATFORMS.iter().find(|platform| {
            let has_flavor = flavor == Flavor::Cpu || !platform.nvidia.is_empty();
            // The Linux builds need glibc.
            (platform.os, platform.arch) == (OS, ARCH) && has_flavor && !cfg!(target_env = "musl")
        });
        found.ok_or_else(|| {
            Error::Setup(format!(
                "there is no {} libtorch to download for {OS} on {ARCH}: install or build PyTorch \
                 {LIBTORCH_VERSION}, and set LIBTORCH to its folder",
                flavor.name().to_uppercase()
            ))
        })
    }

    pub(super) fn wheels(&self) -> impl Iterator<Item = &Wheel> {
        [&self.torch].into_iter().chain(self.nvidia)
    }
}

/// NVIDIA's libraries as the Linux wheel's metadata pins them, and then the headers of CUDA.
pub(super) const CUDA_REQUIREMENTS: [&str; 7] = [
    "cuda-toolkit[cublas,cudart,cufft,cufile,cupti,curand,cusolver,cusparse,nvjitlink,nvrtc,nvtx]==13.0.2",
    "nvidia-cudnn-cu13==9.19.0.56",
    "nvidia-cusparselt-cu13==0.8.0",
    "nvidia-nccl-cu13==2.28.9",
    "nvidia-nvshmem-cu13==3.4.5",
    "nvidia-cuda-crt==13.0.88",
    "nvidia-cuda-cccl==13.0.85",
];

static PLATFORMS: [Platform; 4] = [
    Platform {
        os: "linux",
        arch: "x86_64",
        torch: Wheel {
            file: "torch-2.11.0-cp312-cp312-manylinux_2_28_x86_64.whl",
            sha256: "0f68f4ac6d95d12e896c3b7a912b5871619542ec54d3649cf48cc1edd4dd2756",
        },
        nvidia: &[
            Wheel {
                file: "nvidia_cuda_cupti-13.0.85-py3-none-manylinux_2_25_x86_64.whl",
                sha256: "4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8",
            },
            Wheel {
                file: "nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
                sha256: "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
            },
        ],
        zip: Some("libtorch-shared-with-deps-2.11.0+cpu.zip"),
    },
    Platform {
        os: "linux",
        arch: "aarch64",
        torch: Wheel {
            file: "torch-2.11.0-cp312-cp312-manylinux_2_28_aarch64.whl",
            sha256: "f99924682ef0aa6a4ab3b1b76f40dc6e273fca09f367d15a524266db100a723f",
        },
        nvidia: &[
            Wheel {
                file: "nvidia_cuda_cupti-13.0.85-py3-none-manylinux_2_25_aarch64.whl",
                sha256: "796bd679890ee55fb14a94629b698b6db54bcfd833d391d5e94017dd9d7d3151",
            },
            Wheel {
                file: "nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_aarch64.manylinux_2_17_aarch64.whl",
                sha256: "ef9bcbe90493a2b9d810e43d249adb3d02e98dd30200d86607d8d02687c43f55",
            },
        ],
        zip: None,
    },
    Platform {
        os: "macos",
        arch: "aarch64",
        torch: Wheel {
            file: "torch-2.11.0-cp312-cp312-macosx_11_0_arm64.whl",
            sha256: "4b5866312ee6e52ea625cd211dcb97d6a2cdc1131a5f15cc0d87eec948f6dd34",
        },
        nvidia: &[],
        zip: Some("libtorch-macos-arm64-2.11.0.zip"),
    },
    Platform {
        os: "windows",
        arch: "x86_64",
        torch: Wheel {
            file: "torch-2.11.0-cp312-cp312-win_amd64.whl",
            sha256: "fbf39280699d1b869f55eac536deceaa1b60bd6788ba74f399cc67e60a5fab10",
        },
        nvidia: &[],
        zip: Some("libtorch-win-shared-with-deps-2.11.0+cpu.zip"),
    },
];
