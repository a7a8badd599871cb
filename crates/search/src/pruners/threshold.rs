use super::{Progress, Pruner};
use crate::Result;
use crate::error::require;
use crate::options::options;

options! {
    /// Prunes a trial that reports NaN, or a value outside some bounds.
    pub struct Threshold {
        /// The lowest value that goes on.
        lower(f64): f64 = f64::NEG_INFINITY;
        /// The highest.
        upper(f64): f64 = f64::INFINITY;
        /// Nothing is pruned before this step (0).
        warmup_steps(u64): u64 = 0;
        /// The steps between two judgements (1).
        interval_steps(u64): u64 = 1;
    }
}

impl Pruner for Threshold {
    fn should_prune(&self, progress: &Progress) -> bool {
        progress.is_due(self.warmup_steps, self.interval_steps)
            && !(self.lower..=self.upper).contains(&progress.value)
    }

    fn check(&self) -> Result<()> {
        require(self.lower <= self.upper, "lower", self.lower, "at most `upper`")?;
        require(self.interval_steps > 0, "interval_steps", self.interval_steps, "at least 1")
    }
}
