use gradkiln_backend::options;

use crate::{Real, Rule, Slot, Step, Tick};

options! {
    /// Adam, as `torch.optim.Adam`. The default learning rate is 1e-3.
    pub struct Adam {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// Whether to divide by the largest average square so far.
        amsgrad: bool = false,
        /// Whether weight decay shrinks the weight directly, which makes this AdamW.
        decoupled_weight_decay: bool = false,
    }
}

impl Rule for Adam {
    name_and_defaults!("Adam", lr = 1e-3);
    check_options!(decays(betas), non_negative(eps));

    fn slots(&self) -> Vec<Slot> {
        let mut slots = vec![Slot::zeros("exp_avg"), Slot::zeros("exp_avg_sq")];
        slots.extend(self.amsgrad.then(|| Slot::zeros("max_exp_avg_sq")));
        slots
    }

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        let [first, second] = self.betas.map(|beta| tick.bias_correction(beta));
        vec![tick.lr / first, second.sqrt().recip()]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [step_size, unbias] = step.factors();
        let grad = step.decay(weight, grad, self.decoupled_weight_decay);
        let [mean, mut square] = advance_moments(state, grad, self.betas);
        if self.amsgrad {
            state[2] = state[2].max(square);
            square = state[2];
        }
        *weight -= step_size * mean / (square.sqrt() * unbias + self.eps);
    }
}

/// Moves the first two slots, the averages of the gradient and of its square, and returns them.
#[inline(always)]
pub(super) fn advance_moments<R: Real>(
    state: &mut [R],
    grad: R,
    [beta1, beta2]: [f64; 2],
) -> [R; 2] {
    state[0] = state[0].lerp(grad, 1.0 - beta1);
    state[1] = state[1] * beta2 + grad * grad * (1.0 - beta2);
    [state[0], state[1]]
}
