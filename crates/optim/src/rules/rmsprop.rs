use gradkiln_backend::options;

use crate::{Real, Rule, Slot, Step};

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

    fn slots(&self) -> Vec<Slot> {
        let mut slots = vec![Slot::zeros("square_avg")];
        slots.extend(self.centered.then(|| Slot::zeros("grad_avg")));
        slots.extend((self.momentum != 0.0).then(|| Slot::zeros("momentum_buffer")));
        slots
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let grad = grad + step.weight_decay * *weight;
        state[0] = state[0] * self.alpha + grad * grad * (1.0 - self.alpha);
        let mut variance = state[0];
        if self.centered {
            state[1] = state[1].lerp(grad, 1.0 - self.alpha);
            variance -= state[1] * state[1];
        }
        let mut direction = grad / (variance.sqrt() + self.eps);
        if let (false, [_, velocity]) | (true, [_, _, velocity]) = (self.centered, state) {
            *velocity = *velocity * self.momentum + direction;
            direction = *velocity;
        }
        *weight -= step.lr * direction;
    }
}
