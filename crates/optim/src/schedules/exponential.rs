use gradkiln_backend::options;

use super::{Position, Schedule};

options! {
    /// Exponential decay at every step, as PyTorch's `ExponentialLR`.
    pub struct Exponential {
        /// What each step multiplies the factor by.
        gamma: f64 = 0.999,
    }
}

impl Schedule for Exponential {
    check_options!(fraction(gamma));

    fn factor(&self, position: Position) -> f64 {
        self.gamma.powf(position.step() as f64)
    }
}
