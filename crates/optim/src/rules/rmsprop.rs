use super::parts::*;

options! {
    /// RMSprop, as `torch.optim.RMSprop`. The default learning rate is 0.01.
    pub struct RmsProp {
        /// The decay of the averages.
        alpha: f64 = 0.99,
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// The fraction of the velocity that each step keeps.
        momentum: f64 = 0.0,
        /// Whether to divide by the gradient's deviation instead of its root mean square.
        centered: bool = false,
    }
}

impl Rule for RmsProp {
    name_and_defaults!("RmsProp", lr = 1e-2);
    check_options!(decay(alpha), non_negative(eps, momentum));
    slots!(self, "square_avg", "grad_avg" if self.centered, "momentum_buffer" if self.momentum != 0.0);
    momentum!(momentum);

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let grad = grad + step.weight_decay * *weight;
        let variance = advance_variance(state, grad, self.alpha, self.centered);
        let mut direction = grad / (variance.sqrt() + self.eps);
        if let (false, [_, velocity]) | (true, [_, _, velocity]) = (self.centered, state) {
            *velocity = *velocity * self.momentum + direction;
            direction = *velocity;
        }
        *weight -= step.lr * direction;
    }
}

/// Moves the average square, and if it is `centered` the average in the second slot.
#[inline(always)]
pub(super) fn advance_variance<R: Real>(state: &mut [R], grad: R, alpha: f64, centered: bool) -> R {
    state[0] = state[0] * alpha + grad * grad * (1.0 - alpha);
    if !centered {
        return state[0];
    }
    state[1] = state[1].lerp(grad, 1.0 - alpha);
    state[0] - state[1] * state[1]
}
