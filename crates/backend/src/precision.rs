//! Mixed precision.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::shim::{Failure, check};
use crate::vector_unit::has_bf16;
use crate::{Device, Error, Result};

unsafe extern "C" {
    /// Exchanges this thread's autocast settings for one type of device with these.
    safe fn gradkiln_swap_autocast(cuda: bool, enabled: &mut bool, kind: &mut i8) -> Failure;
}

/// The type in which a forward pass computes. Weights and updates stay as they are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Every operation runs in the type of its inputs, on a GPU too.
    #[default]
    Fp32,
    /// A GPU rounds the inputs of `f32` matrix products and convolutions to TF32, which has 10 bits
    /// of mantissa. On a CPU it is the same as `Fp32`.
    Tf32,
    /// Matrix products and convolutions run in `bfloat16`, as under `torch.autocast`.
    Bf16,
    /// As `Bf16`, in `float16`. Its narrow range needs the loss to be scaled, as a fit does.
    Fp16,
}

impl Precision {
    /// Why it will not do on `device` what it is chosen for.
    #[doc(hidden)]
    pub fn warning(self, device: Device) -> Option<&'static str> {
        match self {
            _ if device.is_cuda() => None,
            Self::Tf32 => Some("TF32 is for GPUs, so this fit computes in fp32"),
            Self::Bf16 if !has_bf16() => {
                Some("this processor has no bf16 instructions, so fp32 would be faster")
            }
            _ => None,
        }
    }
}

/// Makes this thread compute in a [`Precision`] until it is dropped, also in a panic.
#[must_use]
#[derive(Debug)]
pub struct Autocast {
    cuda: bool,
    /// Whether autocast was on before, and its `c10::ScalarType`.
    before: (bool, i8),
    thread: PhantomData<*const ()>,
}

impl Autocast {
    /// Enters `precision` for tensors on devices of the type of `device`, which is a CPU or CUDA.
    ///
    /// TF32 is set separately, by a [`Tf32`](crate::Tf32) guard that lasts through the backward pass.
    pub fn enter(device: Device, precision: Precision) -> Result<Self> {
        const HALF: i8 = 5;
        const BFLOAT16: i8 = 15;
        let (mut enabled, mut scalar_type) = match precision {
            Precision::Fp32 | Precision::Tf32 => (false, BFLOAT16),
            Precision::Bf16 => (true, BFLOAT16),
            Precision::Fp16 => (true, HALF),
        };
        if enabled && !matches!(device, Device::Cpu | Device::Cuda(_)) {
            let reason = "16-bit precision needs a CPU or CUDA".into();
            return Err(Error::Device { requested: format!("{device:?}"), reason });
        }
        let cuda = device.is_cuda();
        check(gradkiln_swap_autocast(cuda, &mut enabled, &mut scalar_type))?;
        Ok(Self { cuda, before: (enabled, scalar_type), thread: PhantomData })
    }
}

impl Drop for Autocast {
    fn drop(&mut self) {
        // These settings were in force before, so libtorch accepts them.
        gradkiln_swap_autocast(self.cuda, &mut self.before.0, &mut self.before.1);
    }
}
