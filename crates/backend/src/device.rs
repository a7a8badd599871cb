use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::gpu::GpuStatus;
use crate::{Device, Error, Kind, Result};

/// A request for a device, written `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The first GPU if there is one, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this index. It is an error if there is none.
    Cuda(usize),
}

impl DeviceChoice {
    /// The device that this choice means on this machine.
    pub fn resolve(self) -> Result<Device> {
        let index = match self {
            Self::Auto => return Ok(Device::cuda_if_available()),
            Self::Cpu => return Ok(Device::Cpu),
            Self::Cuda(index) => index,
        };
        let reason = match tch::Cuda::device_count() as usize {
            gpus if index < gpus => return Ok(Device::Cuda(index)),
            0 => {
                let status = GpuStatus::detect();
                let fix = status.fix().map_or(String::new(), |fix| format!(", or {fix}"));
                format!("no GPU can be used, as {status}. Choose `cpu`{fix}")
            }
            gpus => format!("the last GPU of this machine is cuda:{}", gpus - 1),
        };
        Err(Error::Device { requested: self.to_string(), reason })
    }
}

impl FromStr for DeviceChoice {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => other
                .strip_prefix("cuda:")
                .and_then(|index| index.parse().ok())
                .map(Self::Cuda)
                .ok_or_else(|| Error::Device {
                    requested: text.to_owned(),
                    reason: "expected auto, cpu, cuda or cuda:N".into(),
                }),
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => out.write_str("auto"),
            Self::Cpu => out.write_str("cpu"),
            Self::Cuda(index) => write!(out, "cuda:{index}"),
        }
    }
}

impl TryFrom<String> for DeviceChoice {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<DeviceChoice> for String {
    fn from(choice: DeviceChoice) -> Self {
        choice.to_string()
    }
}

/// A device as PyTorch spells it, such as `cpu` or `cuda:0`.
pub fn device_name(device: Device) -> String {
    match device {
        Device::Cuda(index) => DeviceChoice::Cuda(index).to_string(),
        other => format!("{other:?}").to_lowercase(),
    }
}

/// The fastest type for matrix products that need only two or three digits.
///
/// That is `f32` on every CPU, as those without `bfloat16` instructions emulate it slowly.
pub fn rough_matmul_kind(device: Device) -> Kind {
    if device.is_cuda() { Kind::BFloat16 } else { Kind::Float }
}
