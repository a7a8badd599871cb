use rand::RngExt;

use super::{Proposal, Request, Sampler};
use crate::error::require;
use crate::options::options;
use crate::seed::{self, Generator};
use crate::{Distribution, Result, ranking};

/// The distribution indices of crossover and of mutation. Lower ones move a child farther.
const CROSSOVER_INDEX: f64 = 2.0;
const MUTATION_INDEX: f64 = 5.0;

options! {
    /// The genetic algorithm NSGA-II (Deb et al., 2002), for several objectives and thousands of trials.
    ///
    /// It has no generations, so no worker waits: the population is the best of all trials so far, by their
    /// fronts and their crowding. A child is a simulated binary crossover of two parents, with polynomial mutation.
    pub struct Nsga2 {
        /// The size of the population, and the number of random trials at the start (20).
        population(usize): usize = 20;
    }
}

impl Sampler for Nsga2 {
    fn name(&self) -> Option<&'static str> {
        Some("nsga2")
    }

    fn sample(&mut self, request: &Request, plan: &mut Vec<Proposal>) -> f64 {
        let population = ranking::survivors(request.trials, request.directions, self.population);
        if population.len() < self.population {
            return request.uniform();
        }
        let mut generator = seed::generator(request.seed, request.index, "parents");
        let mut rank = || generator.random_range(0..population.len());
        let parents = [(); 2].map(|()| &request.trials[population[rank().min(rank())]]);
        let inherit = |name: &str, distribution: &Distribution| {
            let genes = parents.iter().filter_map(|parent| {
                Some(distribution.scale().position_of(parent.find(name)?.raw))
            });
            let mutation_rate = 1.0 / parents[0].params.len().max(2) as f64;
            child(
                &Vec::from_iter(genes),
                distribution,
                mutation_rate,
                &mut seed::generator(request.seed, request.index, name),
            )
        };
        plan.extend(parents[0].params.iter().map(|param| {
            Proposal::new(
                &param.name,
                &param.distribution,
                inherit(&param.name, &param.distribution),
            )
        }));
        inherit(request.name, request.distribution)
    }

    fn check(&self) -> Result<()> {
        require(self.population >= 2, "population", self.population, "at least 2")
    }
}

/// `genes` are the positions of the parents that have the parameter.
fn child(
    genes: &[f64],
    distribution: &Distribution,
    mutation_rate: f64,
    generator: &mut Generator,
) -> f64 {
    let [side, blends, spread, mutates, shift]: [f64; 5] = generator.random();
    let (is_choice, mutates) =
        (matches!(distribution, Distribution::Choice(_)), mutates < mutation_rate);
    if genes.is_empty() || (is_choice && mutates) {
        return shift;
    }
    let (first, last) = (genes[0], genes[genes.len() - 1]);
    let (near, far) = if side < 0.5 { (first, last) } else { (last, first) };
    let mut position = near;
    if !is_choice && blends < 0.5 {
        let factor = if spread < 0.5 { 2.0 * spread } else { 0.5 / (1.0 - spread) };
        position =
            near.midpoint(far) + factor.powf(1.0 / (CROSSOVER_INDEX + 1.0)) * (near - far) / 2.0;
    }
    if mutates {
        let length = 1.0 - (2.0 * shift.min(1.0 - shift)).powf(1.0 / (MUTATION_INDEX + 1.0));
        position += length.copysign(shift - 0.5);
    }
    position.clamp(0.0, 1.0)
}
