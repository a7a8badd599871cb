use super::{Proposal, Request, Sampler};

/// Draws each parameter uniformly, on its own scale.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Random {}

impl Sampler for Random {
    fn name(&self) -> Option<&'static str> {
        Some("random")
    }

    fn sample(&mut self, request: &Request, _: &mut Vec<Proposal>) -> f64 {
        request.uniform()
    }
}
