use super::parts::*;

options! {
    /// Adam that divides by the average square before this gradient joins it, as timm's `Adopt`.
    /// The default learning rate is 1e-3. The first update only measures the gradient.
    pub struct Adopt {
        /// The decays of the averages of the normalised gradient and of the gradient's square.
        betas: [f64; 2] = [0.9, 0.9999],
        /// The minimum denominator.
        eps: f64 = 1e-6,
        /// Update `n` clips the normalised gradient to `(n - 1)^clip_exp`.
        clip_exp: f64 = 0.333,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
    }
}

impl Rule for Adopt {
    name_and_defaults!("Adopt", lr = 1e-3);
    check_options!(decays(betas), positive(eps, clip_exp));
    slots!("exp_avg", "exp_avg_sq");

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        let (shrink, kept) =
            if tick.count == 1 { (1.0, 0.0) } else { (tick.shrink(), self.betas[1]) };
        vec![((tick.count - 1) as f64).powf(self.clip_exp), shrink, kept, 1.0 - kept]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [limit, shrink, kept, taken] = step.factors();
        let grad = Step { shrink, ..*step }.decay(weight, grad, self.decoupled_weight_decay);
        let normalised = grad / state[1].sqrt().max(R::constant(self.eps));
        state[0] = state[0].lerp(normalised.max(-limit).min(limit), 1.0 - self.betas[0]);
        state[1] = state[1] * kept + grad * grad * taken;
        *weight -= step.lr * state[0];
    }
}
