use super::{Percentile, Progress, Pruner};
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
    fn should_prune(&self, progress: &Progress) -> bool {
        let at_the_middle = Percentile::default().percentile(50.0);
        at_the_middle
            .startup_trials(self.startup_trials)
            .warmup_steps(self.warmup_steps)
            .should_prune(progress)
    }
}
