use super::parts::*;

options! {
    /// Rectified Adam, as `torch.optim.RAdam`. The default learning rate is 1e-3.
    pub struct RAdam {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
    }
}

impl Rule for RAdam {
    name_and_defaults!("RAdam", lr = 1e-3);
    check_options!(decays(betas), non_negative(eps));
    slots!("exp_avg", "exp_avg_sq");
    momentum!(betas[0]);

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        let step_size = tick.lr / tick.bias_correction(self.betas[0]);
        match rectification(tick, self.betas[1]) {
            Some(rectified) => vec![step_size * rectified, 1.0],
            None => vec![step_size, 0.0],
        }
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [step_size, is_adaptive] = step.factors();
        let grad = step.decay(weight, grad, self.decoupled_weight_decay);
        let [mean, square] = advance_moments(state, grad, self.betas);
        *weight -= step_size * is_adaptive.select(mean / (square.sqrt() + self.eps), mean);
    }
}

/// The scale of an adaptive step, or none while the average square has seen too few gradients.
pub(super) fn rectification(tick: &Tick, beta2: f64) -> Option<f64> {
    let correction = tick.bias_correction(beta2);
    let longest = 2.0 / (1.0 - beta2) - 1.0;
    let length = longest - 2.0 * tick.count as f64 * (1.0 - correction) / correction;
    let spread = |length: f64| (length - 4.0) * (length - 2.0) / length;
    (length > 5.0).then(|| (correction * spread(length) / spread(longest)).sqrt())
}
