mod axis;
mod math;
mod mixture;

use std::collections::HashMap;

use self::axis::Axis;
use self::mixture::Mixture;
use super::{Proposal, Request, Sampler, plan_the_rest};
use crate::error::require;
use crate::options::options;
use crate::{Distribution, Result, TrialRecord, TrialState, ranking};

/// The good trials are the best one in this many, up to `MAX_GOOD`. Optuna calls this gamma.
const GOOD_DIVISOR: usize = 7;
const MAX_GOOD: usize = 25;
/// This many of the latest bad trials have full weight, and older ones fade.
const RECENT: usize = 25;

options! {
    /// The tree-structured Parzen estimator (Bergstra et al., 2011), multivariate.
    ///
    /// It fits one density to the best trials and one to the rest, draws candidates from the first,
    /// and takes the one with the highest ratio. Parameters that occur together are picked together.
    /// Running trials count as bad (a constant liar), which keeps workers apart, and so do failed ones.
    /// With several objectives the best trials are those of the first fronts, and each parameter is picked
    /// by itself, which mixes what their distant ends have found.
    pub struct Tpe {
        /// It samples at random until this many trials are complete or pruned (10).
        startup_trials(usize): usize = 10;
        /// How many candidates it compares (24). More make it greedier.
        candidates(usize): usize = 24;
    }
    state { axes: HashMap<String, Axis> }
}

impl Tpe {
    /// The parameters to pick together: the requested one, then the undecided ones that have always
    /// come with it. In a space that branches, those are the rest of the branch.
    fn group<'a>(
        &mut self,
        request: &Request<'a>,
        plan: &[Proposal],
    ) -> Vec<(&'a str, &'a Distribution)> {
        let &Request { name, distribution, trial, trials, .. } = request;
        let axis = self.axis(name, distribution, trials);
        let has_param = |&number: &usize| axis.has(number) && trials[number].state.counts();
        let observed: Vec<_> = (0..trials.len()).filter(has_param).collect();

        let mut group = vec![(name, distribution)];
        if request.directions.len() > 1 {
            return group;
        }
        for param in observed.last().map_or(&[][..], |&latest| &trials[latest].params) {
            let is_decided = param.name == name
                || trial.find(&param.name).is_some()
                || plan.iter().any(|proposal| proposal.name == param.name);
            if is_decided {
                continue;
            }
            let axis = self.axis(&param.name, &param.distribution, trials);
            if observed.iter().all(|&number| axis.has(number)) {
                group.push((param.name(), param.distribution()));
            }
        }
        group
    }

    fn axis(&mut self, name: &str, distribution: &Distribution, trials: &[TrialRecord]) -> &Axis {
        let axis = self.axes.entry(name.into()).or_insert_with(|| Axis::new(distribution));
        if axis.distribution != *distribution {
            *axis = Axis::new(distribution);
        }
        axis.update(name, trials);
        axis
    }
}

impl Sampler for Tpe {
    fn name(&self) -> Option<&'static str> {
        Some("tpe")
    }

    fn sample(&mut self, request: &Request, plan: &mut Vec<Proposal>) -> f64 {
        if request.is_starting(self.startup_trials) {
            return request.uniform();
        }

        let group = self.group(request, plan);
        let (good, bad) = split(request);
        let axes: Vec<_> = group.iter().map(|&(name, _)| &self.axes[name]).collect();
        let observed = |trials: Vec<usize>| -> Vec<_> {
            trials.into_iter().filter(|&trial| axes.iter().all(|axis| axis.has(trial))).collect()
        };
        let (good, bad) = (observed(good), observed(bad));
        let good = Mixture::fit(&axes, &good, weights_by_rank(good.len()));
        let bad = Mixture::fit(&axes, &bad, weights_by_age(bad.len()));

        let mut generator = request.generator();
        let candidates = (0..self.candidates).map(|_| good.sample(&mut generator));
        let scored = candidates.map(|at| (good.log_density(&at) - bad.log_density(&at), at));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, best)) => plan_the_rest(&group, &best, plan),
            None => request.uniform(),
        }
    }

    fn check(&self) -> Result<()> {
        require(self.candidates > 0, "candidates", self.candidates, "at least 1")
    }
}

/// The numbers of the good trials, best first, and of the bad ones, oldest first.
fn split(request: &Request) -> (Vec<usize>, Vec<usize>) {
    let ranked = request
        .trials
        .iter()
        .filter(|trial| trial.state.counts() || trial.state == TrialState::Rejected);
    let count = ranked.take(GOOD_DIVISOR * MAX_GOOD).count().div_ceil(GOOD_DIVISOR);
    let good = ranking::leaders(request.trials, request.directions, count);

    let is_informative = |trial: &TrialRecord| match trial.state {
        TrialState::Lost | TrialState::Waiting => false,
        _ => trial.number != request.trial.number,
    };
    let mut is_bad: Vec<_> = request.trials.iter().map(is_informative).collect();
    for &number in &good {
        is_bad[number] = false;
    }
    (good, (0..is_bad.len()).filter(|&number| is_bad[number]).collect())
}

/// Weights that average 1 and fall with the rank, so the best trials draw the most candidates.
fn weights_by_rank(count: usize) -> impl Iterator<Item = f64> {
    let squares = (1..=count).rev().map(|n| (n * n) as f64);
    let mean = squares.clone().sum::<f64>() / count as f64;
    squares.map(move |square| square / mean)
}

fn weights_by_age(count: usize) -> impl Iterator<Item = f64> {
    let old = count.saturating_sub(RECENT);
    (1..=count).map(move |nth| if nth < old { nth as f64 / old as f64 } else { 1.0 })
}
