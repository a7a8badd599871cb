use super::parts::*;
use super::radam::rectification;

options! {
    /// Adam with the gradient's variance, as timm's `AdaBelief`. The default learning rate is 1e-3.
    pub struct AdaBelief {
        /// The decays of the averages of the gradient and of its squared deviation.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the variance at each step, and to the denominator.
        eps: f64 = 1e-16,
        /// Whether to divide by the largest variance so far. It needs `rectify` off.
        amsgrad: bool = false,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = true,
        /// Whether decoupled decay is independent of the learning rate.
        fixed_decay: bool = false,
        /// Whether to hold back the first steps, as RAdam does.
        rectify: bool = true,
        /// Whether those first steps follow the momentum, instead of not moving.
        degenerated_to_sgd: bool = true,
    }
}

impl Rule for AdaBelief {
    name_and_defaults!("AdaBelief", lr = 1e-3);
    slots!(self, "exp_avg", "exp_avg_var", "max_exp_avg_var" if self.amsgrad);
    momentum!(betas[0]);

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        let [first, second] = self.betas.map(|beta| tick.bias_correction(beta));
        let shrink = if self.fixed_decay { 1.0 - tick.weight_decay } else { tick.shrink() };
        let (scale, unbias) = match rectification(tick, self.betas[1]) {
            _ if !self.rectify => (1.0, second.sqrt().recip()),
            Some(rectified) => (rectified, 1.0),
            None => (f64::from(self.degenerated_to_sgd), 0.0),
        };
        vec![tick.lr / first * scale, unbias, shrink]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let ([step_size, unbias, shrink], [beta1, beta2]) = (step.factors(), self.betas);
        let grad = Step { shrink, ..*step }.decay(weight, grad, self.decoupled_weight_decay);
        let mean = state[0].lerp(grad, 1.0 - beta1);
        let deviation = grad - mean;
        let mut variance = state[1] * beta2 + deviation * deviation * (1.0 - beta2) + self.eps;
        (state[0], state[1]) = (mean, variance);
        if self.amsgrad {
            state[2] = state[2].max(variance);
            variance = state[2];
        }
        // An `unbias` of zero marks the first steps, which are not adaptive.
        *weight -= step_size * unbias.select(mean / (variance.sqrt() * unbias + self.eps), mean);
    }

    fn check(&self) -> Result<()> {
        decays("betas", self.betas).and(non_negative("eps", self.eps))?;
        let expected = "false while `rectify` is on, which ignores it";
        require(!(self.amsgrad && self.rectify), "amsgrad", true, expected)
    }
}
