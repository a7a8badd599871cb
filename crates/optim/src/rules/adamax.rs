use super::parts::*;

options! {
    /// Adam with the infinity norm, as `torch.optim.Adamax`. The default learning rate is 2e-3.
    pub struct Adamax {
        /// The decays of the gradient's average and of its largest size.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the gradient's size.
        eps: f64 = 1e-8,
    }
}

impl Rule for Adamax {
    name_and_defaults!("Adamax", lr = 2e-3);
    check_options!(decays(betas), non_negative(eps));
    slots!("exp_avg", "exp_inf");
    momentum!(betas[0]);

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        vec![tick.lr / tick.bias_correction(self.betas[0])]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let ([step_size], [mean, largest]) = (step.factors(), state) else { return };
        let grad = grad + step.weight_decay * *weight;
        *mean = mean.lerp(grad, 1.0 - self.betas[0]);
        *largest = (*largest * self.betas[1]).max(grad.abs() + self.eps);
        *weight -= step_size * *mean / *largest;
    }
}
