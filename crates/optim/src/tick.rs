//! The numbers that an update rule works with.

use gradkiln_backend::UpdatePath;

use crate::Result;
use crate::error::require;

/// An optimizer's default learning rate and weight decay.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Defaults {
    /// The learning rate.
    pub lr: f64,
    /// The weight decay.
    pub weight_decay: f64,
}

impl Defaults {
    /// This learning rate, and no weight decay.
    pub fn lr(lr: f64) -> Self {
        Self { lr, weight_decay: 0.0 }
    }

    /// With this weight decay.
    #[must_use]
    pub fn weight_decay(self, weight_decay: f64) -> Self {
        Self { weight_decay, ..self }
    }
}

/// One update of one parameter, as the host sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tick {
    /// Which update of this parameter it is, from 1.
    pub count: u64,
    /// The learning rate, after the schedule and the group's scale.
    pub lr: f64,
    /// The group's weight decay.
    pub weight_decay: f64,
    /// From a schedule that cycles it.
    pub(crate) momentum: Option<f64>,
    pub(crate) path: UpdatePath,
}

impl Tick {
    /// Gives any cycled momentum to `set`, which says whether the optimizer has one.
    pub(crate) fn cycle_momentum(&self, set: impl FnOnce(f64) -> bool) -> Result<()> {
        let expected = "left out for an optimizer that has no momentum to cycle";
        self.momentum.map_or(Ok(()), |it| require(set(it), "the schedule's momentum", it, expected))
    }

    /// `1 - beta^count`: the fraction of its full size that a moving average from zero has reached.
    pub fn bias_correction(&self, beta: f64) -> f64 {
        1.0 - beta.powf(self.count as f64)
    }

    /// `1 - lr * weight_decay`, by which decoupled weight decay multiplies a weight.
    pub fn shrink(&self) -> f64 {
        1.0 - self.lr * self.weight_decay
    }
}
