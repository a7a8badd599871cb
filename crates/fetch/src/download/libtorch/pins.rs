//! The digests and NVIDIA's libraries of each release, from PyPI and the wheels' metadata.

use crate::Release;

pub(super) struct Pins {
    pub(super) linux_x86_64: &'static str,
    pub(super) linux_aarch64: &'static str,
    pub(super) macos: &'static str,
    pub(super) windows: &'static str,
    /// The oldest macOS, as the wheel's name has it.
    pub(super) macos_version: &'static str,
    /// For pip: what the Linux wheel asks for, and CUDA's headers (`crt` and `cccl`).
    pub(super) cuda: &'static [&'static str],
}

impl Pins {
    pub(super) fn of(release: Release) -> &'static Self {
        let mut pairs = Release::ALL.into_iter().zip(&PINS);
        pairs.find_map(|(each, pins)| (each == release).then_some(pins)).unwrap_or(&PINS[0])
    }
}

/// In the order of [`Release::ALL`].
static PINS: [Pins; Release::ALL.len()] = [
    Pins {
        linux_x86_64: "0f68f4ac6d95d12e896c3b7a912b5871619542ec54d3649cf48cc1edd4dd2756",
        linux_aarch64: "f99924682ef0aa6a4ab3b1b76f40dc6e273fca09f367d15a524266db100a723f",
        macos: "4b5866312ee6e52ea625cd211dcb97d6a2cdc1131a5f15cc0d87eec948f6dd34",
        windows: "fbf39280699d1b869f55eac536deceaa1b60bd6788ba74f399cc67e60a5fab10",
        macos_version: "11_0",
        cuda: &[
            "cuda-toolkit[cccl,crt,cublas,cudart,cufft,cufile,cupti,curand,cusolver,cusparse,nvjitlink,nvrtc,nvtx]==13.0.2",
            "nvidia-cudnn-cu13==9.19.0.56",
            "nvidia-cusparselt-cu13==0.8.0",
            "nvidia-nccl-cu13==2.28.9",
            "nvidia-nvshmem-cu13==3.4.5",
        ],
    },
    Pins {
        linux_x86_64: "796633c4cdf0fe2cdced72d8f88f22e73dbcfce83132763162f6d4bff13b820b",
        linux_aarch64: "572df8be8ffb4599c88cbd6a0726f1f854f4da65d2e3c09f0e2c2283333cd6d4",
        macos: "2fe228aba290d14b9f31b049be550dbd469c3fd3013d7a19705b30454da97027",
        windows: "024c6cc0c1b085f2f91f20a3dc27b0471d021c31ce84b81be3afdc39f791fd9d",
        macos_version: "14_0",
        cuda: &[
            "cuda-toolkit[cccl,crt,cublas,cudart,cufft,cufile,cupti,curand,cusolver,cusparse,nvjitlink,nvrtc,nvtx]==13.0.3",
            "nvidia-cudnn-cu13==9.20.0.48",
            "nvidia-cusparselt-cu13==0.8.1",
            "nvidia-nccl-cu13==2.29.7",
            "nvidia-nvshmem-cu13==3.4.5",
        ],
    },
    Pins {
        linux_x86_64: "6d8c86f4e33a9f12a58149bd9b0d64351632b8eb44479be8ff85e5389932dd79",
        linux_aarch64: "9e51cf9460c5441dcd2a4f31ece207e35ea7c3d2535be0f929cca4944e2eeb18",
        macos: "593e5fd0c204284890d1c3dff643be34e549e1d24523e13402510f960d4da438",
        windows: "f2bd0a3709a7493a6ef2ac5a654111242a854439f7558f910b6b653b56f7504d",
        macos_version: "14_0",
        cuda: &[
            "cuda-toolkit[cccl,crt,cublas,cudart,cufft,cufile,cupti,cusolver,cusparse,nvjitlink,nvrtc,nvtx]==13.2.2",
            "nvidia-cudnn-cu13==9.26.0.51",
            "nvidia-cusparselt-cu13==0.8.1",
            "nvidia-nccl-cu13==2.30.7",
            "nvidia-nvshmem-cu13==3.7.2",
        ],
    },
    Pins {
        linux_x86_64: "a65d916fa7979bbd29200201754b53eeda68d6028b3ba93cff1efb6aea5ac56d",
        linux_aarch64: "6f072f0e05a62d210adfe544369ffc66ab0cf4cd5e00511ff8f53fd8170ad603",
        macos: "c37a42e09e3cf742c4c17f7dd55bee2165025c4bc57162112e200f9dfa3f5af2",
        windows: "72066914976cd55cb3a56e4f82674f01683fcfb1e53d3403565ee5720b93d893",
        macos_version: "14_0",
        cuda: &[
            "cuda-toolkit[cccl,crt,cudart,cufft,cufile,cupti,cusparse,nvjitlink,nvrtc,nvtx]==13.2.2",
            "nvidia-cublas==13.4.3.11",
            "nvidia-cusolver==12.2.0.11",
            "nvidia-cudnn-cu13==9.28.1.4",
            "nvidia-cusparselt-cu13==0.8.1.post1",
            "nvidia-nccl-cu13==2.32.3",
            "nvidia-nvshmem-cu13==3.8.0",
        ],
    },
];
