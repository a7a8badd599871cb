use super::parts::*;

options! {
    /// Dual averaging with momentum, as timm's `MADGRAD`. The default learning rate is 0.01.
    pub struct Madgrad {
        /// The fraction of the weight that each step keeps.
        momentum: f64 = 0.9,
        /// Added to the learning rate and to the denominator.
        eps: f64 = 1e-6,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
    }
}

impl TensorRule for Madgrad {
    name_and_defaults!("Madgrad", lr = 1e-2);
    check_options!(decay(momentum), positive(eps));
    state!(self, weight, "grad_sum_sq", "s", "x0" = weight.copy());

    update!(self, tick, weight, grad, [squares, sum, start], {
        let grad = decay(tick, weight, grad, self.decoupled_weight_decay);
        let descent = |sum: &Tensor, squares: &Tensor| {
            sum / (squares.pow_tensor_scalar(1.0 / 3.0) + self.eps)
        };
        if self.momentum == 0.0 {
            start.copy_(&(&*weight + descent(sum, squares)));
        }
        let weighted = &grad * ((tick.lr + self.eps) * (tick.count as f64).sqrt());
        *squares += &weighted * grad;
        *sum += weighted;
        average(weight, &(&*start - descent(sum, squares)), self.momentum);
    });
}
