use super::parts::*;

options! {
    /// Adaptive Nesterov momentum, as timm's `Adan`. The default learning rate is 1e-3.
    pub struct Adan {
        /// The decays of the averages of the gradient, of its change, and of the square.
        betas: [f64; 3] = [0.98, 0.92, 0.99],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// Whether weight decay is AdamW's, instead of a division after the step.
        no_prox: bool = false,
    }
}

impl Rule for Adan {
    name_and_defaults!("Adan", lr = 1e-3);
    check_options!(decays(betas), non_negative(eps));
    slots!("exp_avg", "exp_avg_sq", "exp_avg_diff", "previous_grad");

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        let [first, second, third] = self.betas.map(|beta| tick.bias_correction(beta));
        let (before, after) = match self.no_prox {
            true => (tick.shrink(), 1.0),
            false => (1.0, 1.0 + tick.lr * tick.weight_decay),
        };
        let has_previous = f64::from(tick.count > 1);
        let (of_mean, of_change) = (tick.lr / first, tick.lr * self.betas[1] / second);
        vec![of_mean, of_change, third.sqrt().recip(), before, after, has_previous]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [of_mean, of_change, unbias, decay_before, decay_after, has_previous] = step.factors();
        let [beta1, beta2, beta3] = self.betas;
        let [mean, square, mean_change, previous] = state else { return };
        let change = (grad - *previous) * has_previous;
        let ahead = grad + change * beta2;
        *mean = mean.lerp(grad, 1.0 - beta1);
        *mean_change = *mean_change * beta2 + change * (1.0 - beta2);
        *square = *square * beta3 + ahead * ahead * (1.0 - beta3);
        *previous = grad;
        let descent =
            (of_mean * *mean + of_change * *mean_change) / (square.sqrt() * unbias + self.eps);
        *weight = (*weight * decay_before - descent) / decay_after;
    }
}
