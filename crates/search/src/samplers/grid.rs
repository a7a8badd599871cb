use super::{Proposal, Request, Sampler};
use crate::options::options;

options! {
    /// Tries every combination once, in random order, so that a search cut short is still spread out.
    ///
    /// Choices, integers and stepped floats give all their values. A continuous or logarithmic range
    /// gives a few evenly spaced ones, with both ends.
    pub struct Grid {
        /// How many values a continuous or logarithmic range gives (5).
        points(u64): u64 = 5;
    }
}

impl Sampler for Grid {
    fn name(&self) -> Option<&'static str> {
        Some("grid")
    }

    /// The study moves this to the nearest value of the grid that has an untried combination.
    fn sample(&mut self, request: &Request, _: &mut Vec<Proposal>) -> f64 {
        request.uniform()
    }

    fn resolution(&self) -> Option<u64> {
        Some(self.points)
    }
}
