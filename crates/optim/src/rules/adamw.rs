use gradkiln_backend::options;

use super::Adam;
use crate::{Real, Rule, Slot, Step, Tick};

options! {
    /// Adam with decoupled weight decay, as `torch.optim.AdamW`.
    /// The default learning rate is 1e-3, and the default weight decay 0.01.
    pub struct AdamW {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// Whether to divide by the largest average square so far.
        amsgrad: bool = false,
    }
}

impl AdamW {
    #[inline(always)]
    fn as_adam(&self) -> Adam {
        let Self { betas, eps, amsgrad } = *self;
        Adam { betas, eps, amsgrad, decoupled_weight_decay: true }
    }
}

impl Rule for AdamW {
    name_and_defaults!("AdamW", lr = 1e-3, weight_decay = 0.01);
    check_options!(decays(betas), non_negative(eps));

    fn slots(&self) -> Vec<Slot> {
        self.as_adam().slots()
    }

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        self.as_adam().factors(tick)
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        self.as_adam().update(step, weight, grad, state);
    }
}
