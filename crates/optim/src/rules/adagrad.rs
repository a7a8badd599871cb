use super::parts::*;

options! {
    /// Adagrad, as `torch.optim.Adagrad`. The default learning rate is 0.01.
    pub struct Adagrad {
        /// Update `n` divides the learning rate by `1 + (n - 1) * lr_decay`.
        lr_decay: f64 = 0.0,
        /// Where the sum of squares starts.
        initial_accumulator_value: f64 = 0.0,
        /// Added to the denominator.
        eps: f64 = 1e-10,
    }
}

impl Rule for Adagrad {
    name_and_defaults!("Adagrad", lr = 1e-2);
    check_options!(non_negative(initial_accumulator_value, lr_decay, eps));

    fn slots(&self) -> Vec<Slot> {
        vec![Slot::filled("sum", self.initial_accumulator_value)]
    }

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        vec![tick.lr / (1.0 + (tick.count - 1) as f64 * self.lr_decay)]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [step_size] = step.factors();
        let grad = grad + step.weight_decay * *weight;
        state[0] += grad * grad;
        *weight -= step_size * grad / (state[0].sqrt() + self.eps);
    }
}
