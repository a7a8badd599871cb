use super::parts::*;

options! {
    /// Momentum of the gradient over its tensor's average norm, as timm's `NvNovoGrad`.
    /// The default learning rate is 1e-3.
    pub struct NovoGrad {
        /// The decays of the momentum and of the squared norm.
        betas: [f64; 2] = [0.95, 0.98],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// Whether the momentum is an average, instead of a sum with decay.
        grad_averaging: bool = false,
        /// Whether to divide by the largest average norm so far.
        amsgrad: bool = false,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
    }
}

impl TensorRule for NovoGrad {
    name_and_defaults!("NovoGrad", lr = 1e-3);
    check_options!(decays(betas), positive(eps));
    state!(
        self,
        weight,
        "exp_avg",
        "exp_avg_sq" = number(weight, 0.0),
        "max_exp_avg_sq" = number(weight, 0.0)
    );

    update!(self, tick, weight, grad, [velocity, square, largest], {
        let newest = grad.square().sum(Kind::Double);
        let mean = square.lerp(&newest, 1.0 - self.betas[1]);
        square.copy_(&mean.where_self(&square.gt(0.0), &newest));
        largest.copy_(&largest.maximum(square));
        let norm = if self.amsgrad { largest } else { square }.sqrt();
        let direction =
            decay(tick, weight, &(grad / (norm + self.eps)), self.decoupled_weight_decay);
        *velocity *= self.betas[0];
        *velocity += direction * if self.grad_averaging { 1.0 - self.betas[0] } else { 1.0 };
        *weight -= &*velocity * tick.lr;
    });
}
