use super::{Progress, Pruner};
use crate::error::require;
use crate::options::options;
use crate::{Result, TrialState};

options! {
    /// Prunes a trial whose best value so far is outside the best share of the complete trials at that step.
    pub struct Percentile {
        /// The share that goes on, from 0 to 100 (25).
        percentile(f64): f64 = 25.0;
        /// Nothing is pruned until this many trials are complete (5).
        startup_trials(usize): usize = 5;
        /// Nothing is pruned before this step (0).
        warmup_steps(u64): u64 = 0;
        /// The steps between two judgements (1).
        interval_steps(u64): u64 = 1;
        /// Nothing is pruned at a step that fewer complete trials have reported (1).
        min_trials(usize): usize = 1;
    }
}

impl Pruner for Percentile {
    fn should_prune(&self, progress: &Progress) -> bool {
        let complete = progress.trials.iter().filter(|other| other.state == TrialState::Complete);
        if !progress.is_due(self.warmup_steps, self.interval_steps)
            || complete.clone().count() < self.startup_trials.max(1)
        {
            return false;
        }
        let Some(best) = progress.losses().flatten().reduce(f64::min) else { return true };
        let reports = complete.filter_map(|other| other.reports.get(&progress.step));
        let mut others = Vec::from_iter(
            reports
                .clone()
                .filter(|value| !value.is_nan())
                .map(|&value| progress.direction.loss(value)),
        );
        if others.is_empty() || reports.count() < self.min_trials {
            return false;
        }
        others.sort_by(f64::total_cmp);
        let place = self.percentile / 100.0 * (others.len() - 1) as f64;
        let (below, above) = (others[place as usize], others[place.ceil() as usize]);
        best > if below == above {
            below
        } else {
            below * (1.0 - place.fract()) + above * place.fract()
        }
    }

    fn check(&self) -> Result<()> {
        require(
            (0.0..=100.0).contains(&self.percentile),
            "percentile",
            self.percentile,
            "from 0 to 100",
        )?;
        require(self.interval_steps > 0, "interval_steps", self.interval_steps, "at least 1")
    }
}
