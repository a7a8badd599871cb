use gradkiln_backend::options;

use super::{Position, Schedule, cosine_ease, lerp};
use crate::Result;
use crate::error::{at_least_one, fraction, require};

options! {
    /// Half a cosine from 1 down, as PyTorch's `CosineAnnealingLR` and, with restarts,
    /// `CosineAnnealingWarmRestarts`. Without restarts it stays down, where PyTorch's rises again.
    pub struct Cosine {
        /// The length of the first descent, in steps.
        steps: u64 = 0,
        /// The final factor.
        floor: f64 = 0.0,
        /// Whether each descent is followed by another from 1.
        restarts: bool = false,
        /// How many times longer each descent is than the one before.
        growth: u64 = 1,
    }
}

impl Schedule for Cosine {
    fn factor(&self, position: Position) -> f64 {
        let (mut step, mut length) = (position.step(), self.steps.max(1));
        if self.restarts && self.growth <= 1 {
            step %= length;
        }
        while self.restarts && step >= length {
            (step, length) = (step - length, length.saturating_mul(self.growth));
        }
        lerp(1.0, self.floor, cosine_ease(Position::at(step).progress(length)))
    }

    fn check(&self) -> Result<()> {
        at_least_one("steps", self.steps).and(at_least_one("growth", self.growth))?;
        require(self.restarts || self.growth == 1, "growth", self.growth, "1 without `restarts`")?;
        fraction("floor", self.floor)
    }
}
