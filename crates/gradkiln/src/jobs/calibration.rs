//! A scale and a shift for each output, which are fitted on validation data when training ends.

use gradkiln_backend::{Device, Kind, Scope, Tensor};

use crate::Result;

/// They are buffers, so that they are saved with the weights.
#[derive(Debug)]
pub(crate) struct Calibration {
    pub(crate) scale: Tensor,
    shift: Tensor,
}

impl Calibration {
    /// One that changes nothing.
    pub(super) fn new(mut scope: Scope, outputs: i64) -> Result<Self> {
        let ones = Tensor::f_ones(outputs, (Kind::Float, Device::Cpu))?;
        let scale = scope.buffer("scale", &ones)?;
        Ok(Self { scale, shift: scope.buffer("shift", &ones.f_zeros_like()?)? })
    }

    pub(crate) fn apply(&self, outputs: &Tensor) -> Tensor {
        outputs * &self.scale + &self.shift
    }

    /// Adds a further scale and shift for each output, after those that it has.
    pub(super) fn extend(&self, further: &[[f64; 2]]) -> Result<()> {
        let further = Tensor::f_from_slice(further.as_flattened())?.f_view([-1, 2])?;
        let further = further.f_to_kind(Kind::Float)?.f_to_device(self.scale.device())?;
        let (scale, shift) = (further.f_select(1, 0)?, further.f_select(1, 1)?);
        drop(self.scale.shallow_clone().f_mul_(&scale)?);
        drop(self.shift.shallow_clone().f_mul_(&scale)?.f_add_(&shift)?);
        Ok(())
    }
}
