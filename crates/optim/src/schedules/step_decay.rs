use gradkiln_backend::options;

use super::{Position, Schedule};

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
    check_options!(at_least_one(every), fraction(gamma));

    fn factor(&self, position: Position) -> f64 {
        self.gamma.powf((position.step() / self.every.max(1)) as f64)
    }
}
