use super::parts::*;

options! {
    /// Adam, as `torch.optim.Adam`. The default learning rate is 1e-3.
    pub struct Adam {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// Whether to divide by the largest average square so far.
        amsgrad: bool = false,
        /// Whether weight decay shrinks the weight directly, which makes this AdamW.
        decoupled_weight_decay: bool = false,
    }
}

impl Rule for Adam {
    name_and_defaults!("Adam", lr = 1e-3);
    check_options!(decays(betas), non_negative(eps));
    slots!(self, "exp_avg", "exp_avg_sq", "max_exp_avg_sq" if self.amsgrad);
    momentum!(betas[0]);

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        adam_factors(tick, self.betas)
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [step_size, unbias] = step.factors();
        let grad = step.decay(weight, grad, self.decoupled_weight_decay);
        let [mean, mut square] = advance_moments(state, grad, self.betas);
        if self.amsgrad {
            state[2] = state[2].max(square);
            square = state[2];
        }
        *weight -= step_size * mean / (square.sqrt() * unbias + self.eps);
    }
}
