use gradkiln_backend::options;

use super::{Position, Schedule};
use crate::Result;
use crate::error::fraction;

options! {
    /// Exponential decay at every step, as PyTorch's `ExponentialLR`.
    pub struct Exponential {
        /// What each step multiplies the factor by.
        gamma: f64 = 0.999,
    }
}

impl Schedule for Exponential {
    fn factor(&self, position: Position) -> f64 {
        self.gamma.powf(position.step() as f64)
    }

    fn check(&self) -> Result<()> {
        fraction("gamma", self.gamma)
    }
}
