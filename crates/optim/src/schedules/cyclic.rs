use gradkiln_backend::options;

use super::{Position, Schedule, lerp};

options! {
    /// Triangles between a floor and 1, as PyTorch's `CyclicLR`.
    pub struct Cyclic {
        /// The steps of each rise.
        step_size_up: u64 = 2000,
        /// The steps of each fall, if they differ.
        step_size_down: Option<u64> = None,
        /// The lowest factor.
        floor: f64 = 0.1,
        /// What multiplies the height with each cycle. 0.5 is PyTorch's `triangular2`.
        cycle_decay: f64 = 1.0,
        /// What multiplies it with each step, as in PyTorch's `exp_range`.
        gamma: f64 = 1.0,
        /// The optimizer's momentum at the peak and at the floor, if it is cycled too.
        momentum: Option<[f64; 2]> = None,
    }
}

impl Cyclic {
    /// From 0 at the floor to 1 at the first peak.
    fn height(&self, position: Position) -> f64 {
        let (step, up) = (position.step() as f64, self.step_size_up as f64);
        let length = up + self.step_size_down.map_or(up, |down| down as f64);
        let triangle = if step % length <= up {
            step % length / up
        } else {
            (length - step % length) / (length - up)
        };
        triangle * self.cycle_decay.powf((step / length).floor()) * self.gamma.powf(step)
    }
}

impl Schedule for Cyclic {
    check_options!(
        at_least_one(step_size_up),
        fraction(floor, cycle_decay, gamma),
        optional_decays(momentum)
    );

    fn factor(&self, position: Position) -> f64 {
        lerp(self.floor, 1.0, self.height(position))
    }

    fn momentum(&self, position: Position) -> Option<f64> {
        self.momentum.map(|[at_peak, at_floor]| lerp(at_floor, at_peak, self.height(position)))
    }
}
