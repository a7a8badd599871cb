use super::{Proposal, Request, Sampler};

/// Tries every combination once, in random order, so that a search cut short is still spread out.
///
/// Choices, integers and stepped floats give all their values. A continuous or logarithmic range
/// gives a few evenly spaced ones, with both ends.
#[derive(Debug, Clone)]
#[must_use]
pub struct Grid {
    points: u64,
}

impl Default for Grid {
    fn default() -> Self {
        Self { points: 5 }
    }
}

impl Grid {
    /// How many values a continuous or logarithmic range gives (5).
    pub fn points(self, points: u64) -> Self {
        Self { points }
    }
}

impl Sampler for Grid {
    /// The study moves this to the nearest value of the grid that has an untried combination.
    fn sample(&mut self, request: &Request, _: &mut Vec<Proposal>) -> f64 {
        request.uniform()
    }

    fn resolution(&self) -> Option<u64> {
        Some(self.points)
    }
}
