use super::{Progress, Pruner};
use crate::error::require;
use crate::options::options;
use crate::{Result, TrialRecord, TrialState};

options! {
    /// Asynchronous successive halving (Li et al., 2020).
    ///
    /// Rungs are at `min_steps`, `min_steps × reduction`, and so on. A trial passes one if its value
    /// there is in the best `1 / reduction` of those that have reached it.
    pub struct SuccessiveHalving {
        /// The step of the first rung. By default it is a hundredth of the first complete trial's
        /// steps, and nothing is pruned until there is one.
        min_steps(u64): Option<u64> = None;
        /// One in this many trials passes a rung (4).
        reduction(u32): u32 = 4;
    }
}

impl Pruner for SuccessiveHalving {
    fn should_prune(&self, progress: &Progress) -> bool {
        let guess = || estimate_max_steps(progress.trials).map(|steps| (steps / 100).max(1));
        (self.min_steps.or_else(guess)).is_some_and(|first_rung| {
            is_not_promoted(progress, first_rung, self.reduction, |_| true)
        })
    }

    fn check(&self) -> Result<()> {
        validate_rungs(self.min_steps.unwrap_or(1), self.reduction)
    }
}

pub(super) fn validate_rungs(min_steps: u64, reduction: u32) -> Result<()> {
    require(min_steps >= 1, "min_steps", min_steps, "at least 1")?;
    require(reduction >= 2, "reduction", reduction, "at least 2")
}

/// The last step of the first complete trial that reported any.
pub(super) fn estimate_max_steps(trials: &[TrialRecord]) -> Option<u64> {
    let mut complete = trials.iter().filter(|trial| trial.state == TrialState::Complete);
    complete.find_map(|trial| trial.reports.keys().next_back().copied())
}

pub(super) fn rungs(first: u64, reduction: u32) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(first), move |rung| rung.checked_mul(reduction.into()))
}

/// Whether the report reaches a rung that the trial does not pass among the competing trials.
pub(super) fn is_not_promoted(
    &Progress { step, value, trial, trials, direction }: &Progress,
    first_rung: u64,
    reduction: u32,
    competes: impl Fn(&TrialRecord) -> bool,
) -> bool {
    let previous = trial.reports.range(..step).next_back().map(|(&step, _)| step);
    let reached = rungs(first_rung, reduction).take_while(|&rung| rung <= step);
    reached.filter(|&rung| Some(rung) > previous).any(|rung| {
        // A lost trial's reports are copied to its retry.
        let competitors =
            trials.iter().filter(|other| other.state != TrialState::Lost && competes(other));
        let losses: Vec<_> = competitors
            .filter_map(|other| other.reports.range(rung..).next())
            .map(|(_, &value)| direction.loss(value))
            .collect();
        let ahead = losses.iter().filter(|&&loss| loss < direction.loss(value)).count();
        value.is_nan() || ahead >= (losses.len() / reduction as usize).max(1)
    })
}
