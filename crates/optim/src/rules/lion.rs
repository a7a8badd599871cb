use super::parts::*;

options! {
    /// Lion, as timm's `Lion`: a step of one size, by the sign of the momentum.
    /// The default learning rate is 1e-4.
    pub struct Lion {
        /// The fraction of the momentum in the step's direction, and the momentum's own decay.
        betas: [f64; 2] = [0.9, 0.99],
    }
}

impl Rule for Lion {
    name_and_defaults!("Lion", lr = 1e-4);
    check_options!(decays(betas));
    slots!("exp_avg");
    momentum!(betas[0]);

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let direction = state[0].lerp(grad, 1.0 - self.betas[0]).sign();
        *weight = *weight * step.shrink - step.lr * direction;
        state[0] = state[0].lerp(grad, 1.0 - self.betas[1]);
    }
}
