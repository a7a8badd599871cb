use super::parts::*;

options! {
    /// Stochastic gradient descent, as `torch.optim.SGD`. The default learning rate is 1e-3.
    pub struct Sgd {
        /// The fraction of the velocity that each step keeps.
        momentum: f64 = 0.0,
        /// The fraction of each gradient after the first that the velocity leaves out.
        dampening: f64 = 0.0,
        /// Whether to step from where the velocity leads.
        nesterov: bool = false,
        /// Whether weight decay shrinks the weight directly, as in timm's `SGDW`.
        decoupled_weight_decay: bool = false,
    }
}

impl Rule for Sgd {
    name_and_defaults!("Sgd", lr = 1e-3);
    slots!(self, "momentum_buffer" if self.momentum != 0.0);
    momentum!(momentum);

    fn factors(&self, tick: &Tick) -> Vec<f64> {
        vec![if tick.count == 1 { 1.0 } else { 1.0 - self.dampening }]
    }

    #[inline(always)]
    fn update<R: Real>(&self, step: &Step<R>, weight: &mut R, grad: R, state: &mut [R]) {
        let [grad_scale] = step.factors();
        let mut direction = step.decay(weight, grad, self.decoupled_weight_decay);
        if let [velocity] = state {
            *velocity = *velocity * self.momentum + direction * grad_scale;
            direction =
                if self.nesterov { direction + *velocity * self.momentum } else { *velocity };
        }
        *weight -= step.lr * direction;
    }

    fn check(&self) -> Result<()> {
        non_negative("momentum", self.momentum)?;
        fraction("dampening", self.dampening)?;
        let has_momentum = self.momentum > 0.0;
        let is_undamped = self.dampening == 0.0;
        require(has_momentum || is_undamped, "dampening", self.dampening, "0 without momentum")?;
        let expected = "false without momentum or with dampening";
        require(!self.nesterov || (has_momentum && is_undamped), "nesterov", true, expected)
    }
}
