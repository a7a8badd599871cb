use super::parts::*;

options! {
    /// Adam with scheduled Nesterov momentum, as `torch.optim.NAdam`.
    /// The default learning rate is 2e-3.
    pub struct NAdam {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// How fast the momentum rises from half of the first beta to all of it.
        momentum_decay: f64 = 4e-3,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
    }
}

impl Rule for NAdam {
    name_and_defaults!("NAdam", lr = 2e-3);
    check_options!(decays(betas), non_negative(eps, momentum_decay));
    slots!("exp_avg", "exp_avg_sq");

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        let momentum = |count: u64| {
            self.betas[0] * (1.0 - 0.5 * 0.96_f64.powf(count as f64 * self.momentum_decay))
        };
        // The product of all momenta so far is too small to matter after about 50 of them.
        let mut product = 1.0;
        for count in 1..=tick.count {
            product *= momentum(count);
            if product < f64::EPSILON / 4.0 {
                break;
            }
        }
        let (now, next) = (momentum(tick.count), momentum(tick.count + 1));
        vec![
            tick.lr * (1.0 - now) / (1.0 - product),
            tick.lr * next / (1.0 - product * next),
            tick.bias_correction(self.betas[1]).recip(),
        ]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [of_grad, of_mean, unbias] = step.factors();
        let grad = step.decay(weight, grad, self.decoupled_weight_decay);
        let [mean, square] = advance_moments(state, grad, self.betas);
        *weight -= (of_grad * grad + of_mean * mean) / ((square * unbias).sqrt() + self.eps);
    }
}
