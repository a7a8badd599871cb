use gradkiln_backend::options;

use super::{Position, Schedule};
use crate::Result;
use crate::error::{fraction, require};

options! {
    /// Drops at given steps, as PyTorch's `MultiStepLR`.
    pub struct MultiStep {
        /// The numbers of steps after which the factor drops.
        milestones: Vec<u64> = Vec::new(),
        /// What each drop multiplies the factor by.
        gamma: f64 = 0.1,
    }
}

impl Schedule for MultiStep {
    fn factor(&self, position: Position) -> f64 {
        let passed = self.milestones.iter().filter(|&&milestone| milestone <= position.step());
        self.gamma.powf(passed.count() as f64)
    }

    fn check(&self) -> Result<()> {
        require(!self.milestones.is_empty(), "milestones", "empty", "a list of steps")?;
        fraction("gamma", self.gamma)
    }
}
