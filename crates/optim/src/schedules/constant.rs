use gradkiln_backend::options;

use super::{Position, Schedule};

options! {
    /// The same factor at every step.
    pub struct Constant {
        /// The factor.
        scale: f64 = 1.0,
    }
}

impl Schedule for Constant {
    check_options!(non_negative(scale));

    fn factor(&self, _position: Position) -> f64 {
        self.scale
    }
}
