use super::parts::*;

options! {
    /// Resilient backpropagation, as `torch.optim.Rprop`. It suits full batches.
    ///
    /// The learning rate, 0.01 by default, is only the size of the first step, so a schedule changes
    /// only that: after a warm-up from 0, the steps grow from their minimum.
    pub struct Rprop {
        /// What multiplies a step's size when the gradient changes sign, and when it does not.
        etas: [f64; 2] = [0.5, 1.2],
        /// The minimum and maximum size of a step.
        step_sizes: [f64; 2] = [1e-6, 50.0],
    }
}

impl Rule for Rprop {
    name_and_defaults!("Rprop", lr = 1e-2);
    slots!("prev", "step_size");

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        vec![if tick.count == 1 { tick.lr } else { 0.0 }]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let ([first_size], [previous, size]) = (step.factors(), state) else { return };
        let ([down, up], [min_size, max_size]) = (self.etas, self.step_sizes);
        let grad = grad + step.weight_decay * *weight;
        let agreement = grad * *previous;
        let change = agreement
            .select(R::constant(up), (-agreement).select(R::constant(down), R::constant(1.0)));
        *size =
            ((*size + first_size) * change).max(R::constant(min_size)).min(R::constant(max_size));
        // After a change of sign, the weight is not updated for one step.
        *previous = (-agreement).select(R::constant(0.0), grad);
        *weight -= previous.sign() * *size;
    }

    fn check(&self) -> Result<()> {
        let ([down, up], [min_size, max_size]) = (self.etas, self.step_sizes);
        let [etas, sizes] = [self.etas, self.step_sizes].map(|pair| format!("{pair:?}"));
        let expected = "a number between 0 and 1, then one above 1";
        require(0.0 < down && down < 1.0 && 1.0 < up, "etas", etas, expected)?;
        non_negative("step_sizes", min_size)?;
        require(min_size <= max_size, "step_sizes", sizes, "in rising order")
    }
}
