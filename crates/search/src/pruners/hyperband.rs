use super::successive_halving::{estimate_max_steps, is_not_promoted, rungs, validate_rungs};
use super::{Progress, Pruner};
use crate::error::require;
use crate::options::options;
use crate::{Result, TrialRecord};

options! {
    /// Hyperband (Li et al., 2018): brackets of successive halving that start to prune ever later,
    /// for when it is not known how early a good trial shows.
    pub struct Hyperband {
        /// The step of the most aggressive bracket's first rung (1).
        min_steps(u64): u64 = 1;
        /// The last step of a full trial. By default it is the first complete trial's, and nothing is
        /// pruned until there is one.
        max_steps(u64): Option<u64> = None;
        /// One in this many trials passes a rung (3).
        reduction(u32): u32 = 3;
    }
}

impl Hyperband {
    /// Each bracket's share of the trials, such that all brackets spend about as many steps.
    fn shares(&self, brackets: usize) -> Vec<f64> {
        let size = |halvings| f64::from(self.reduction).powi(halvings) / f64::from(halvings + 1);
        let sizes = (0..brackets as i32).rev().map(size);
        let total: f64 = sizes.clone().sum();
        sizes.map(|size| size / total).collect()
    }
}

impl Pruner for Hyperband {
    fn should_prune(&self, progress: &Progress) -> bool {
        let Some(max_steps) = self.max_steps.or_else(|| estimate_max_steps(progress.trials)) else {
            return false;
        };
        let first_rungs: Vec<_> =
            rungs(self.min_steps, self.reduction).take_while(|&rung| rung <= max_steps).collect();
        let shares = self.shares(first_rungs.len());
        let own = bracket(progress.trial, &shares);
        let is_in_bracket = |other: &TrialRecord| bracket(other, &shares) == own;
        // Pruning at the last step would save nothing.
        progress.step < max_steps
            && own.is_some_and(|own| {
                is_not_promoted(progress, first_rungs[own], self.reduction, is_in_bracket)
            })
    }

    fn check(&self) -> Result<()> {
        validate_rungs(self.min_steps, self.reduction)?;
        let max_steps = self.max_steps.unwrap_or(u64::MAX);
        require(max_steps >= self.min_steps, "max_steps", max_steps, "at least `min_steps`")
    }
}

/// Multiples of the golden ratio fill the unit interval evenly, so even a few trials keep the shares.
fn bracket(trial: &TrialRecord, shares: &[f64]) -> Option<usize> {
    let mut position = (trial.origin() as f64 * std::f64::consts::GOLDEN_RATIO).fract();
    shares.iter().position(|share| {
        position -= share;
        position < 0.0
    })
}
