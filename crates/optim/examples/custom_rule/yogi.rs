use gradkiln_optim::{Real, Rule, Slot, Step, Tick};

#[derive(Clone)]
pub(crate) struct Yogi {
    pub(crate) betas: [f64; 2],
    pub(crate) eps: f64,
}

impl Rule for Yogi {
    fn slots(&self) -> Vec<Slot> {
        vec![Slot::zeros("mean"), Slot::filled("square", 1e-6)]
    }

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        self.betas.map(|beta| tick.bias_correction(beta).recip()).into()
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [unbias_mean, unbias_square, ..] = step.factors;
        let grad = grad + step.weight_decay * *weight;
        state[0] = state[0].lerp(grad, 1.0 - self.betas[0]);
        state[1] -= (state[1] - grad * grad).sign() * grad * grad * (1.0 - self.betas[1]);
        *weight -=
            step.lr * state[0] * unbias_mean / ((state[1] * unbias_square).sqrt() + self.eps);
    }
}
