use gradkiln_backend::options;

use super::{Position, Schedule};

options! {
    /// A drop whenever the score stops improving, as PyTorch's `ReduceLROnPlateau`.
    ///
    /// Scores come from [`Optimizer::report`](crate::Optimizer::report), and lower is better.
    /// A fit reports its watched value after each validation, negated if it watches for the highest.
    pub struct Plateau {
        /// What each drop multiplies the factor by.
        gamma: f64 = 0.1,
        /// The number of scores without improvement to tolerate.
        patience: u64 = 10,
        /// The minimum change that is an improvement, as a fraction of the best score's size.
        threshold: f64 = 1e-4,
        /// Whether `threshold` is absolute instead of relative.
        absolute: bool = false,
        /// The number of scores after a drop that do not count against the patience.
        cooldown: u64 = 0,
        /// The minimum factor.
        floor: f64 = 0.0,
    }
}

impl Schedule for Plateau {
    check_options!(decay(gamma), non_negative(threshold), fraction(floor));

    fn factor(&self, position: Position) -> f64 {
        let (mut factor, mut best, mut bad_scores, mut cooldown) = (1.0_f64, f64::INFINITY, 0, 0);
        for score in position.scores() {
            let is_relative = !self.absolute && best.is_finite();
            let margin = if is_relative { self.threshold * best.abs() } else { self.threshold };
            (best, bad_scores) =
                if score < best - margin { (score, 0) } else { (best, bad_scores + 1) };
            if cooldown > 0 {
                (cooldown, bad_scores) = (cooldown - 1, 0);
            }
            if bad_scores > self.patience {
                factor = (factor * self.gamma).max(self.floor);
                (cooldown, bad_scores) = (self.cooldown, 0);
            }
        }
        factor
    }
}
