use super::{Progress, Pruner};
use crate::TrialState;

/// Prunes a trial whose best value so far is worse than the median of the complete trials at that step.
#[derive(Debug, Clone)]
#[must_use]
pub struct Median {
    startup_trials: usize,
    warmup_steps: u64,
}

impl Default for Median {
    fn default() -> Self {
        Self { startup_trials: 5, warmup_steps: 0 }
    }
}

impl Median {
    /// Nothing is pruned until this many trials are complete (5).
    pub fn startup_trials(self, startup_trials: usize) -> Self {
        Self { startup_trials, ..self }
    }

    /// Nothing is pruned before this step (0).
    pub fn warmup_steps(self, warmup_steps: u64) -> Self {
        Self { warmup_steps, ..self }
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
