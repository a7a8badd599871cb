use rand::RngExt;

use super::{Proposal, Request, Sampler};
use crate::seed;

/// How many points the sequence has. Each further run of trials scrambles it anew.
const LENGTH: usize = 1 << 16;

/// Follows an Owen-scrambled Sobol sequence, which covers a space more evenly than chance does.
///
/// A trial's `n`th parameter is the `n`th dimension. Those after the 256th are random.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct QuasiRandom {}

impl Sampler for QuasiRandom {
    fn name(&self) -> Option<&'static str> {
        Some("quasi-random")
    }

    fn sample(&mut self, request: &Request, _: &mut Vec<Proposal>) -> f64 {
        let dimension = request.trial.params.len();
        if dimension >= sobol_burley::NUM_DIMENSIONS as usize {
            return request.uniform();
        }
        let scramble = seed::generator(request.seed, request.index / LENGTH, "scramble").random();
        sobol_burley::sample((request.index % LENGTH) as u32, dimension as u32, scramble).into()
    }
}
