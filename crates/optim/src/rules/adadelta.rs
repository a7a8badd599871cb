use super::parts::*;

options! {
    /// Adadelta, as `torch.optim.Adadelta`. The default learning rate is 1.
    pub struct Adadelta {
        /// The decay of both averages.
        rho: f64 = 0.9,
        /// Added under both square roots.
        eps: f64 = 1e-6,
    }
}

impl Rule for Adadelta {
    name_and_defaults!("Adadelta", lr = 1.0);
    check_options!(fraction(rho), non_negative(eps));
    slots!("square_avg", "acc_delta");

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [grad_square, delta_square] = state else { return };
        let grad = grad + step.weight_decay * *weight;
        *grad_square = *grad_square * self.rho + grad * grad * (1.0 - self.rho);
        let delta = ((*delta_square + self.eps) / (*grad_square + self.eps)).sqrt() * grad;
        *delta_square = *delta_square * self.rho + delta * delta * (1.0 - self.rho);
        *weight -= step.lr * delta;
    }
}
