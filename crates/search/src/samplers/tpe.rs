mod axis;
mod mixture;

use std::collections::HashMap;

use self::axis::Axis;
use self::mixture::Mixture;
use super::{Proposal, Request, Sampler, plan_the_rest};
use crate::error::require;
use crate::{Direction, Result, TrialRecord, TrialState};

/// The good trials are the best tenth, and at most this many.
const MOST_GOOD: usize = 25;
/// This many of the latest bad trials have full weight, and older ones fade.
const RECENT: usize = 25;

/// The tree-structured Parzen estimator (Bergstra et al., 2011), multivariate.
///
/// It fits one density to the best trials and one to the rest, draws candidates from the first,
/// and takes the one with the highest ratio. Parameters that occur together are picked together.
/// Running trials count as bad (a constant liar), which keeps workers apart, and so do failed ones.
#[derive(Debug, Clone)]
#[must_use]
pub struct Tpe {
    startup_trials: usize,
    candidates: usize,
    axes: HashMap<String, Axis>,
}

impl Default for Tpe {
    fn default() -> Self {
        Self { startup_trials: 10, candidates: 24, axes: HashMap::new() }
    }
}

impl Tpe {
    /// It samples at random until this many trials are complete or pruned (10).
    pub fn startup_trials(self, startup_trials: usize) -> Self {
        Self { startup_trials, ..self }
    }

    /// How many candidates it compares (24). More make it greedier.
    pub fn candidates(self, candidates: usize) -> Self {
        Self { candidates, ..self }
    }
}

impl Sampler for Tpe {
    fn sample(&mut self, request: &Request, plan: &mut Vec<Proposal>) -> f64 {
        let (good, bad) = split(request);
        let counted = || request.trials.iter().filter(|trial| trial.state.counts());
        if counted().count() < self.startup_trials {
            return request.uniform();
        }

        let examples: Vec<_> = counted().filter(|t| t.find(request.name).is_some()).collect();
        let group = request.companions(plan, examples.iter().copied());
        for &(name, distribution) in &group {
            if self.axes.get(name).is_none_or(|axis| axis.distribution() != distribution) {
                self.axes.insert(name.into(), Axis::new(distribution));
            }
            if let Some(axis) = self.axes.get_mut(name) {
                axis.catch_up(name, request.trials);
            }
        }
        let axes: Vec<_> = group.iter().map(|&(name, _)| &self.axes[name]).collect();
        let observed = |trials: Vec<usize>| -> Vec<_> {
            trials.into_iter().filter(|&trial| axes.iter().all(|axis| axis.has(trial))).collect()
        };
        let (good, bad) = (observed(good), observed(bad));
        let good = Mixture::fit(&axes, &good, by_rank(good.len()));
        let bad = Mixture::fit(&axes, &bad, by_age(bad.len()));

        let mut generator = request.generator();
        let candidates = (0..self.candidates).map(|_| good.sample(&mut generator));
        let scored = candidates.map(|at| (good.log_density(&at) - bad.log_density(&at), at));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, best)) => plan_the_rest(&group, &best, plan),
            None => request.uniform(),
        }
    }

    fn validate(&self) -> Result<()> {
        require(self.candidates > 0, "candidates", self.candidates, "at least 1")
    }
}

/// The numbers of the good trials, best first, and of the bad ones, oldest first.
fn split(request: &Request) -> (Vec<usize>, Vec<usize>) {
    let mut ranked: Vec<_> = (request.trials.iter())
        .filter_map(|trial| Some((standing(trial, request.direction)?, trial.number)))
        .collect();
    let count = ranked.len().div_ceil(10).min(MOST_GOOD);
    let order = |(a, first): &(Standing, usize), (b, second): &(Standing, usize)| {
        a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(first.cmp(second))
    };
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, order);
    }
    ranked[..count].sort_unstable_by(order);
    let good: Vec<_> = ranked[..count].iter().map(|&(_, number)| number).collect();

    let says_something = |trial: &TrialRecord| match trial.state {
        TrialState::Lost | TrialState::Waiting => false,
        _ => trial.number != request.trial.number,
    };
    let mut is_bad: Vec<_> = request.trials.iter().map(says_something).collect();
    good.iter().for_each(|&number| is_bad[number] = false);
    (good, (0..is_bad.len()).filter(|&number| is_bad[number]).collect())
}

/// How early a trial ended, then its loss. Lower is better.
type Standing = (i64, f64);

fn standing(trial: &TrialRecord, direction: Direction) -> Option<Standing> {
    match trial.state {
        TrialState::Complete => Some((i64::MIN, trial.loss(direction)?)),
        TrialState::Pruned => Some(match trial.reports.last_key_value() {
            Some((&step, &value)) => (-i64::from(step), direction.loss(value)),
            None => (1, 0.0),
        }),
        _ => None,
    }
}

/// Weights that average 1 and fall with the rank, so the best trials draw the most candidates.
fn by_rank(count: usize) -> impl Iterator<Item = f64> {
    (0..count).map(move |rank| 2.0 * (count - rank) as f64 / (count + 1) as f64)
}

fn by_age(count: usize) -> impl Iterator<Item = f64> {
    let old = count.saturating_sub(RECENT);
    (1..=count).map(move |place| if place < old { place as f64 / old as f64 } else { 1.0 })
}
