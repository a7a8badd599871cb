//! The official builds of libtorch for each system.

use std::env::consts::{ARCH, OS};

use super::Flavor;
use super::pins::Pins;
use crate::{Error, Release};

/// A wheel is a zip file. The Python version in its name has no bearing on the parts that we use.
pub(super) struct Wheel {
    pub(super) file: String,
    pub(super) sha256: &'static str,
}

pub(super) struct Platform {
    pub(super) torch: Wheel,
    /// Where the wheel is a CUDA build, those that even its CPU library cannot load without.
    pub(super) nvidia: Vec<Wheel>,
    /// What pip has to fetch for a GPU.
    pub(super) cuda_requirements: &'static [&'static str],
    /// The zip for the CPU, for which no digest is pinned.
    pub(super) zip: Option<String>,
}

impl Platform {
    pub(super) fn current(release: Release, flavor: Flavor) -> Result<Self, Error> {
        // The Linux builds need glibc.
        let found = Self::of(OS, ARCH, release).filter(|_| !cfg!(target_env = "musl"));
        found.filter(|it| flavor == Flavor::Cpu || !it.nvidia.is_empty()).ok_or_else(|| {
            Error::Setup(format!(
                "there is no {} libtorch to download for {OS} on {ARCH}: install or build PyTorch \
                 {}, and set LIBTORCH to its folder",
                flavor.name().to_uppercase(),
                release.libtorch
            ))
        })
    }

    fn of(os: &str, arch: &str, release: Release) -> Option<Self> {
        let (pins, version) = (Pins::of(release), release.libtorch);
        let (tag, sha256, nvidia, zip) = match (os, arch) {
            ("linux", "x86_64") => (
                "manylinux_2_28_x86_64".into(),
                pins.linux_x86_64,
                cuda_runtime(arch, X86_64_RUNTIME),
                Some(format!("libtorch-shared-with-deps-{version}+cpu.zip")),
            ),
            ("linux", "aarch64") => (
                "manylinux_2_28_aarch64".into(),
                pins.linux_aarch64,
                cuda_runtime(arch, AARCH64_RUNTIME),
                None,
            ),
            ("macos", "aarch64") => (
                format!("macosx_{}_arm64", pins.macos_version),
                pins.macos,
                Vec::new(),
                Some(format!("libtorch-macos-arm64-{version}.zip")),
            ),
            ("windows", "x86_64") => (
                "win_amd64".into(),
                pins.windows,
                Vec::new(),
                Some(format!("libtorch-win-shared-with-deps-{version}+cpu.zip")),
            ),
            _ => return None,
        };
        let torch = Wheel { file: format!("torch-{version}-cp312-cp312-{tag}.whl"), sha256 };
        Some(Self { torch, nvidia, cuda_requirements: pins.cuda, zip })
    }

    pub(super) fn wheels(&self) -> impl Iterator<Item = &Wheel> {
        [&self.torch].into_iter().chain(&self.nvidia)
    }
}

const X86_64_RUNTIME: [&str; 2] = [
    "4eb01c08e859bf924d222250d2e8f8b8ff6d3db4721288cf35d14252a4d933c8",
    "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
];
const AARCH64_RUNTIME: [&str; 2] = [
    "796bd679890ee55fb14a94629b698b6db54bcfd833d391d5e94017dd9d7d3151",
    "ef9bcbe90493a2b9d810e43d249adb3d02e98dd30200d86607d8d02687c43f55",
];

/// On the CPU these only have to load, and those of CUDA 13.0 have every symbol of each release.
fn cuda_runtime(arch: &str, [cupti, runtime]: [&'static str; 2]) -> Vec<Wheel> {
    let tags = format!("manylinux2014_{arch}.manylinux_2_17_{arch}");
    vec![
        Wheel {
            file: format!("nvidia_cuda_cupti-13.0.85-py3-none-manylinux_2_25_{arch}.whl"),
            sha256: cupti,
        },
        Wheel { file: format!("nvidia_cuda_runtime-13.0.96-py3-none-{tags}.whl"), sha256: runtime },
    ]
}
