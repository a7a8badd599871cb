use gradkiln_backend::options;

use super::{Position, Schedule};
use crate::Result;
use crate::error::non_negative;

options! {
    /// The same factor at every step.
    pub struct Constant {
        /// The factor.
        scale: f64 = 1.0,
    }
}

impl Schedule for Constant {
    fn factor(&self, _position: Position) -> f64 {
        self.scale
    }

    fn check(&self) -> Result<()> {
        non_negative("scale", self.scale)
    }
}
