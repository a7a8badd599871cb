use super::parts::*;

options! {
    /// Averaged SGD, as `torch.optim.ASGD`. The default learning rate is 0.01.
    ///
    /// The average is the state tensor `ax`. A scheduled learning rate takes effect at once, where
    /// PyTorch's is one step late.
    pub struct Asgd {
        /// The decay of both the weight and the learning rate.
        lambd: f64 = 1e-4,
        /// The power of the learning rate's decay.
        alpha: f64 = 0.75,
        /// The update after which averaging starts.
        t0: f64 = 1e6,
    }
}

impl Rule for Asgd {
    name_and_defaults!("Asgd", lr = 1e-2);
    check_options!(non_negative(lambd, alpha, t0));
    slots!("ax");

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        let earlier = (tick.count - 1) as f64;
        let lr = tick.lr / (1.0 + self.lambd * tick.lr * earlier).powf(self.alpha);
        vec![lr, 1.0 - self.lambd * lr, (earlier - self.t0).max(1.0).recip()]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [lr, shrink, mu] = step.factors();
        let grad = grad + step.weight_decay * *weight;
        *weight = *weight * shrink - lr * grad;
        state[0] += (*weight - state[0]) * mu;
    }
}
