mod strategy;

use self::strategy::Strategy;
use super::{Proposal, Request, Sampler, Tpe, plan_the_rest};
use crate::error::require;
use crate::options::options;
use crate::{Distribution, Result, TrialRecord, TrialState};

options! {
    /// The covariance matrix adaptation evolution strategy (Hansen, 2016), for smooth objectives and
    /// hundreds of trials.
    ///
    /// It moves the numeric parameters that every complete trial has, and leaves choices and
    /// conditional parameters to [`Tpe`]. Its state is replayed from the trials, so workers share it
    /// and nothing is stored. Pruned, failed and infeasible trials rank last in their generation.
    /// It leaves several objectives to [`Tpe`] too.
    pub struct CmaEs {
        /// How many trials make a generation. The default is 4 + ⌊3 ln(dimensions)⌋.
        population(usize): Option<usize> = None;
        /// The first generation's standard deviation around the middle, as a share of each range (0.2).
        initial_step(f64): f64 = 0.2;
    }
    state { fallback: Tpe }
}

impl Sampler for CmaEs {
    fn name(&self) -> Option<&'static str> {
        Some("cma-es")
    }

    fn sample(&mut self, request: &Request, plan: &mut Vec<Proposal>) -> f64 {
        let mut space = intersection_space(request);
        if request.directions.len() > 1 {
            return self.fallback.sample(request, plan);
        }
        let Some(asked) = space.iter().position(|&(name, _)| name == request.name) else {
            // The fallback's plan is dropped, as it would cover our parameters too.
            return self.fallback.sample(request, &mut Vec::new());
        };

        let evaluated: Vec<_> = (request.trials.iter())
            .filter(|trial| {
                trial.state.counts()
                    || matches!(trial.state, TrialState::Failed | TrialState::Rejected)
            })
            .filter_map(|trial| {
                let loss = trial
                    .loss(request.direction)
                    .filter(|_| trial.is_feasible())
                    .unwrap_or(f64::INFINITY);
                Some((loss, point(trial, &space)?))
            })
            .collect();
        let population = self.population.unwrap_or(4 + (3.0 * (space.len() as f64).ln()) as usize);
        let mut strategy = Strategy::new(space.len(), self.initial_step);
        for generation in evaluated.chunks_exact(population) {
            let mut ranked: Vec<_> = generation.iter().collect();
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            let parents: Vec<_> = ranked[..population / 2].iter().map(|(_, at)| &at[..]).collect();
            strategy = (strategy.evolve(&parents, population))
                .unwrap_or_else(|| Strategy::new(space.len(), self.initial_step));
        }

        let mut positions = strategy.sample(&mut request.generator());
        space.swap(0, asked);
        positions.swap(0, asked);
        plan_the_rest(&space, &positions, plan)
    }

    fn check(&self) -> Result<()> {
        let (population, step) = (self.population.unwrap_or(2), self.initial_step);
        require(population >= 2, "population", population, "at least 2")?;
        require(step > 0.0 && step <= 1.0, "initial_step", step, "above 0 and at most 1")
    }
}

/// The numeric parameters of every complete trial, with their latest ranges.
fn intersection_space<'a>(request: &Request<'a>) -> Vec<(&'a str, &'a Distribution)> {
    let complete = || request.trials.iter().filter(|trial| trial.state == TrialState::Complete);
    let latest = complete().next_back().map_or(&[][..], |trial| &trial.params);
    (latest.iter())
        .filter(|param| !matches!(param.distribution, Distribution::Choice(_)))
        .filter(|param| complete().all(|trial| trial.find(&param.name).is_some()))
        .map(|param| match param.name() {
            name if name == request.name => (name, request.distribution),
            name => (name, param.distribution()),
        })
        .collect()
}

fn point(trial: &TrialRecord, space: &[(&str, &Distribution)]) -> Option<Vec<f64>> {
    let position = |&(name, distribution): &(&str, &Distribution)| {
        Some(distribution.scale().position_of(trial.find(name)?.raw))
    };
    space.iter().map(position).collect()
}
