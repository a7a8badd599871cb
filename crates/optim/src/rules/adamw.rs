use super::Adam;
use super::parts::*;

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

impl Rule for AdamW {
    name_and_defaults!("AdamW", lr = 1e-3, weight_decay = 0.01);
    check_options!(decays(betas), non_negative(eps));
    slots!(self, "exp_avg", "exp_avg_sq", "max_exp_avg_sq" if self.amsgrad);
    momentum!(betas[0]);

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        adam_factors(tick, self.betas)
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let Self { betas, eps, amsgrad } = *self;
        Adam { betas, eps, amsgrad, decoupled_weight_decay: true }
            .update(step, weight, grad, state);
    }
}
