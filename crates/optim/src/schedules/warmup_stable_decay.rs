use gradkiln_backend::options;

use super::{Position, Schedule, lerp};
use crate::Result;
use crate::error::{at_least_one, fraction, require};

options! {
    /// A straight rise from 0, a long stretch at 1, and a straight fall.
    pub struct WarmupStableDecay {
        /// Its length in steps, after which the last factor holds.
        steps: u64 = 0,
        /// The fraction of the steps that rises.
        warmup_share: f64 = 0.05,
        /// The fraction of the steps that falls.
        decay_share: f64 = 0.2,
        /// The final factor.
        floor: f64 = 0.0,
    }
}

impl Schedule for WarmupStableDecay {
    fn factor(&self, position: Position) -> f64 {
        let progress = position.progress(self.steps);
        if progress < self.warmup_share {
            progress / self.warmup_share
        } else if 1.0 - progress < self.decay_share {
            lerp(self.floor, 1.0, (1.0 - progress) / self.decay_share)
        } else {
            1.0
        }
    }

    fn check(&self) -> Result<()> {
        at_least_one("steps", self.steps).and(fraction("floor", self.floor))?;
        fraction("warmup_share", self.warmup_share)
            .and(fraction("decay_share", self.decay_share))?;
        let both = self.warmup_share + self.decay_share;
        require(both <= 1.0, "warmup_share + decay_share", both, "at most 1")
    }
}
