use gradkiln_backend::options;

use super::{Position, Schedule, cosine_ease, lerp};

options! {
    /// A rise to 1 and a long fall, as PyTorch's `OneCycleLR`.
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
        /// The optimizer's momentum at the peak and at both ends, if it is cycled too. PyTorch has 0.85 and 0.95.
        momentum: Option<[f64; 2]> = None,
    }
}

impl OneCycle {
    /// The value that goes from `first` through `peak` to `last`.
    fn between(&self, position: Position, [first, peak, last]: [f64; 3]) -> f64 {
        let (top, end) = (self.pct_start * self.steps as f64 - 1.0, self.steps as f64 - 1.0);
        let step = (position.step() as f64).min(end);
        let (from, to, progress) = match step <= top {
            true => (first, peak, if top > 0.0 { step / top } else { 1.0 }),
            false => (peak, last, (step - top) / (end - top)),
        };
        lerp(from, to, if self.linear { progress } else { cosine_ease(progress) })
    }
}

impl Schedule for OneCycle {
    check_options!(
        at_least_one(steps),
        fraction(pct_start),
        positive(div_factor, final_div_factor),
        optional_decays(momentum)
    );

    fn factor(&self, position: Position) -> f64 {
        let first = self.div_factor.recip();
        self.between(position, [first, 1.0, first / self.final_div_factor])
    }

    fn momentum(&self, position: Position) -> Option<f64> {
        self.momentum.map(|[at_peak, at_ends]| self.between(position, [at_ends, at_peak, at_ends]))
    }
}
