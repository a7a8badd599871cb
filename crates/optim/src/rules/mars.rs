use super::AdamW;
use super::parts::*;

options! {
    /// AdamW on a gradient that its last change corrects, as timm's `Mars`. The default learning rate is 3e-3.
    pub struct Mars {
        /// The decays of the averages of the corrected gradient and of its square.
        betas: [f64; 2] = [0.9, 0.99],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// The strength of the correction.
        gamma: f64 = 0.025,
        /// Whether to step by the sign of the average, as timm's `mars_type="lion"`.
        lion: bool = false,
        /// Whether vectors get the correction too, instead of plain AdamW.
        optimize_1d: bool = false,
        /// What multiplies the learning rate of that AdamW.
        lr_1d_factor: f64 = 1.0,
        /// Its betas, if they differ.
        betas_1d: Option<[f64; 2]> = None,
    }
}

impl TensorRule for Mars {
    name_and_defaults!("Mars", lr = 3e-3);
    check_options!(
        decays(betas),
        optional_decays(betas_1d),
        non_negative(eps, gamma, lr_1d_factor)
    );
    state!(self, weight, "exp_avg", "exp_avg_sq", "last_grad");

    update!(self, tick, weight, grad, [moments @ .., last], {
        let adamw = |betas| AdamW::default().betas(betas).eps(self.eps);
        if weight.dim() < 2 && !self.optimize_1d {
            let tick = &Tick { lr: tick.lr * self.lr_1d_factor, ..*tick };
            return run_rule(
                &adamw(self.betas_1d.unwrap_or(self.betas)),
                tick,
                Operands::new(weight, grad, moments),
            );
        }
        let strength =
            if tick.count == 1 { 0.0 } else { self.gamma * self.betas[0] / (1.0 - self.betas[0]) };
        let corrected = grad + (grad - &*last) * strength;
        let corrected = &corrected / corrected.norm().clamp_min(1.0);
        last.copy_(grad);
        if !self.lion {
            return run_rule(&adamw(self.betas), tick, Operands::new(weight, &corrected, moments));
        }
        *weight *= tick.shrink();
        *weight -= average(&mut moments[0], &corrected, self.betas[0]).sign() * tick.lr;
    });
}
