use gradkiln_backend::options;

use super::{Position, Schedule, lerp};

options! {
    /// A long plateau and a fall along the hyperbolic tangent, as timm's `TanhLRScheduler`.
    pub struct Tanh {
        /// Its length in steps, after which the floor holds.
        steps: u64 = 0,
        /// The tangent's argument at the start.
        lb: f64 = -7.0,
        /// Its argument at the end.
        ub: f64 = 3.0,
        /// The final factor.
        floor: f64 = 0.0,
    }
}

impl Schedule for Tanh {
    check_options!(at_least_one(steps), fraction(floor), finite(lb, ub));

    fn factor(&self, position: Position) -> f64 {
        let fallen = (1.0 + lerp(self.lb, self.ub, position.progress(self.steps)).tanh()) / 2.0;
        if position.step() < self.steps { lerp(1.0, self.floor, fallen) } else { self.floor }
    }
}
