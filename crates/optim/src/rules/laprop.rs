use super::parts::*;

options! {
    /// Momentum of the normalised gradient, as timm's `LaProp`. The default learning rate is 4e-4.
    pub struct LaProp {
        /// The decays of the averages of the step and of the gradient's square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-15,
    }
}

impl TensorRule for LaProp {
    name_and_defaults!("LaProp", lr = 4e-4);
    check_options!(decays(betas), positive(eps));
    state!(self, weight, "exp_avg", "exp_avg_sq", "exp_avg_lr" = number(weight, 0.0));

    update!(self, tick, weight, grad, [mean, square, mean_lr], {
        let variance =
            average(square, &grad.square(), self.betas[1]) / tick.bias_correction(self.betas[1]);
        let mean = average(mean, &(grad / (variance.sqrt() + self.eps) * tick.lr), self.betas[0]);
        let mean_lr = average(mean_lr, &number(weight, tick.lr), self.betas[0]);
        *weight -= mean * (tick.lr / mean_lr.clamp_min(f64::MIN_POSITIVE));
        *weight *= tick.shrink();
    });
}
