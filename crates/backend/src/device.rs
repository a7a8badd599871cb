use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::gpu::{GpuStatus, Gpus};
use crate::{Device, Error, Kind, Result};

/// A request for a device, written `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The first GPU that libtorch can use if there is one, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// The GPU with this index. It is an error if there is none, or if it is too old.
    Cuda(usize),
}

impl DeviceChoice {
    /// The device that this choice means on this machine.
    pub fn resolve(self) -> Result<Device> {
        let index = match self {
            Self::Auto => {
                let usable = Gpus::detect().usable();
                return Ok(usable.first().map_or(Device::Cpu, |&gpu| Device::Cuda(gpu)));
            }
            Self::Cpu => return Ok(Device::Cpu),
            Self::Cuda(index) => index,
        };
        let reason = match GpuStatus::detect() {
            GpuStatus::Ready(gpus) if gpus.usable().contains(&index) => {
                return Ok(Device::Cuda(index));
            }
            GpuStatus::Ready(gpus) => match gpus.too_old() {
                Some(reason) if index < gpus.count() => {
                    format!("{reason}. Choose `cuda:{}`", gpus.usable()[0])
                }
                _ => format!("the last GPU of this machine is cuda:{}", gpus.count() - 1),
            },
            status => {
                let fix = status.fix().map_or(String::new(), |fix| format!(", or {fix}"));
                format!("no GPU can be used, as {status}. Choose `cpu`{fix}")
            }
        };
        Err(Error::Device { requested: self.to_string(), reason })
    }
}

/// A warning for the user if `choice` is `auto` and skips a GPU.
pub fn device_notice(choice: DeviceChoice) -> Option<String> {
    if choice != DeviceChoice::Auto {
        return None;
    }
    match GpuStatus::detect() {
        GpuStatus::Ready(gpus) => {
            gpus.too_old().map(|reason| format!("not every GPU can be used, as {reason}"))
        }
        status @ (GpuStatus::OldGpus(_) | GpuStatus::OldDriver { .. }) => {
            Some(format!("this runs on the CPU, as {status}"))
        }
        _ => None,
    }
}

/// The choice of a search's worker. Under `auto`, the workers take the usable GPUs in turn.
pub fn device_of_worker(choice: DeviceChoice, worker: usize) -> DeviceChoice {
    let usable = if choice == DeviceChoice::Auto { Gpus::detect().usable() } else { Vec::new() };
    if usable.len() > 1 { DeviceChoice::Cuda(usable[worker % usable.len()]) } else { choice }
}

/// The device of a fit's process. Those of one machine take a usable GPU each, from the chosen on.
pub fn device_of_rank(choice: DeviceChoice, local_rank: usize) -> Result<Device> {
    let device = choice.resolve()?;
    let Device::Cuda(first) = device else { return Ok(device) };
    let gpus = Gpus::detect();
    let own = gpus.usable().into_iter().filter(|&gpu| gpu >= first).nth(local_rank);
    own.map(Device::Cuda).ok_or_else(|| Error::Device {
        requested: choice.to_string(),
        reason: format!(
            "each process takes a GPU of its own, and this machine has too few{}: start fewer, or \
             choose `cpu`",
            gpus.too_old().map_or(String::new(), |reason| format!(" ({reason})"))
        ),
    })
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
pub fn low_precision_matmul_kind(device: Device) -> Kind {
    if device.is_cuda() { Kind::BFloat16 } else { Kind::Float }
}
