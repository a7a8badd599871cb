use gradkiln_backend::options;

use super::{Position, Schedule};
use crate::Result;
use crate::error::{at_least_one, fraction};

options! {
    /// A drop at even intervals, as PyTorch's `StepLR`.
    pub struct StepDecay {
        /// The number of steps between drops.
        every: u64 = 0,
        /// What each drop multiplies the factor by.
        gamma: f64 = 0.1,
    }
}

impl Schedule for StepDecay {
    fn factor(&self, position: Position) -> f64 {
        self.gamma.powf((position.step() / self.every.max(1)) as f64)
    }

    fn check(&self) -> Result<()> {
        at_least_one("every", self.every).and(fraction("gamma", self.gamma))
    }
}
