use gradkiln_backend::options;

use super::{Position, Schedule, lerp};

options! {
    /// The fraction of the steps that is left, to a power, as PyTorch's `PolynomialLR`.
    pub struct Polynomial {
        /// Its length in steps, after which the last factor holds.
        steps: u64 = 0,
        /// The power.
        power: f64 = 1.0,
        /// The final factor.
        floor: f64 = 0.0,
    }
}

impl Schedule for Polynomial {
    check_options!(at_least_one(steps), positive(power), fraction(floor));

    fn factor(&self, position: Position) -> f64 {
        lerp(self.floor, 1.0, (1.0 - position.progress(self.steps)).powf(self.power))
    }
}
