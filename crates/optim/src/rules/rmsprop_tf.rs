use super::parts::*;

options! {
    /// TensorFlow's RMSprop, as timm's `RMSpropTF`. The default learning rate is 0.01.
    pub struct RmsPropTf {
        /// The decay of the averages. That of the square starts at 1.
        alpha: f64 = 0.9,
        /// Added under the square root.
        eps: f64 = 1e-10,
        /// The fraction of the velocity that each step keeps.
        momentum: f64 = 0.0,
        /// Whether to divide by the gradient's deviation instead of its root mean square.
        centered: bool = false,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
        /// Whether the velocity sums steps, instead of directions.
        lr_in_momentum: bool = true,
    }
}

impl Rule for RmsPropTf {
    name_and_defaults!("RmsPropTf", lr = 1e-2);
    check_options!(decay(alpha), non_negative(eps, momentum));
    slots!(self, "square_avg" = 1.0, "grad_avg" if self.centered, "momentum_buffer" if self.momentum != 0.0);

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let grad = step.decay(weight, grad, self.decoupled_weight_decay);
        let variance = super::rmsprop::advance_variance(state, grad, self.alpha, self.centered);
        let (inside, outside) = if self.lr_in_momentum {
            (step.lr, R::constant(1.0))
        } else {
            (R::constant(1.0), step.lr)
        };
        let mut direction = inside * grad / (variance + self.eps).sqrt();
        if let (false, [_, velocity]) | (true, [_, _, velocity]) = (self.centered, state) {
            *velocity = *velocity * self.momentum + direction;
            direction = *velocity;
        }
        *weight -= outside * direction;
    }
}
