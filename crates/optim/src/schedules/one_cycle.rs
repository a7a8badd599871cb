use gradkiln_backend::options;

use super::{Position, Schedule, cosine_ease, lerp};

options! {
    /// A rise to 1 and a long fall, as PyTorch's `OneCycleLR`. Momentum is not cycled.
    pub struct OneCycle {
        /// Its length in steps, after which the last factor holds.
        steps: u64 = 0,
        /// The fraction of the steps that rises.
        pct_start: f64 = 0.3,
        /// The peak over the first factor.
        div_factor: f64 = 25.0,
        /// The initial factor over the last.
        final_div_factor: f64 = 1e4,
        /// Whether both parts are straight lines instead of cosines.
        linear: bool = false,
    }
}

impl Schedule for OneCycle {
    check_options!(
        at_least_one(steps),
        fraction(pct_start),
        positive(div_factor, final_div_factor)
    );

    fn factor(&self, position: Position) -> f64 {
        let first = self.div_factor.recip();
        let (peak, last) = (self.pct_start * self.steps as f64 - 1.0, self.steps as f64 - 1.0);
        let step = (position.step() as f64).min(last);
        let (start, end, progress) = match step <= peak {
            true => (first, 1.0, if peak > 0.0 { step / peak } else { 1.0 }),
            false => (1.0, first / self.final_div_factor, (step - peak) / (last - peak)),
        };
        lerp(start, end, if self.linear { progress } else { cosine_ease(progress) })
    }
}
