use super::parts::*;

options! {
    /// AdamW with Nesterov momentum, as timm's `NAdamW`.
    /// The default learning rate is 1e-3, and the default weight decay 0.01.
    pub struct NAdamW {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
    }
}

impl Rule for NAdamW {
    name_and_defaults!("NAdamW", lr = 1e-3, weight_decay = 0.01);
    check_options!(decays(betas), non_negative(eps));
    slots!("exp_avg", "exp_avg_sq");
    momentum!(betas[0]);

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        adam_factors(tick, self.betas)
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [step_size, unbias] = step.factors();
        let [mean, square] = advance_moments(state, grad, self.betas);
        let ahead = mean.lerp(grad, 1.0 - self.betas[0]);
        *weight = *weight * step.shrink - step_size * ahead / (square.sqrt() * unbias + self.eps);
    }
}
