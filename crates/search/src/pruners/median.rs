use super::{Progress, Pruner};
use crate::TrialState;
use crate::options::options;

options! {
    /// Prunes a trial whose best value so far is worse than the median of the complete trials at that step.
    pub struct Median {
        /// Nothing is pruned until this many trials are complete (5).
        startup_trials(usize): usize = 5;
        /// Nothing is pruned before this step (0).
        warmup_steps(u64): u64 = 0;
    }
}

impl Pruner for Median {
    fn should_prune(&self, &Progress { step, trial, trials, direction, .. }: &Progress) -> bool {
        let complete = trials.iter().filter(|other| other.state == TrialState::Complete);
        if step < self.warmup_steps || complete.clone().count() < self.startup_trials.max(1) {
            return false;
        }
        let loss = |value: &f64| (!value.is_nan()).then(|| direction.loss(*value));
        let own = trial.reports.range(..=step).filter_map(|(_, value)| loss(value));
        let Some(best) = own.reduce(f64::min) else { return true };

        let mut others: Vec<_> =
            complete.filter_map(|other| loss(other.reports.get(&step)?)).collect();
        others.sort_by(f64::total_cmp);
        let count = others.len();
        count > 0 && best > others[(count - 1) / 2].midpoint(others[count / 2])
    }
}
