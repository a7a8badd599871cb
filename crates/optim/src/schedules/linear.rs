use gradkiln_backend::options;

use super::{Position, Schedule, lerp};

options! {
    /// A straight line, as PyTorch's `LinearLR`. By default it falls from 1 to 0.
    pub struct Linear {
        /// Its length in steps, after which the last factor holds.
        steps: u64 = 0,
        /// The initial factor.
        start: f64 = 1.0,
        /// The final factor.
        end: f64 = 0.0,
    }
}

impl Schedule for Linear {
    check_options!(at_least_one(steps), non_negative(start, end));

    fn factor(&self, position: Position) -> f64 {
        lerp(self.start, self.end, position.progress(self.steps))
    }
}
