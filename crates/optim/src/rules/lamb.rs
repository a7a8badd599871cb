use super::Adam;
use super::lars::trust_ratio;
use super::parts::*;

options! {
    /// Adam with each tensor's step sized by its weight's norm, as timm's `Lamb`.
    /// The default learning rate is 1e-3, and the default weight decay 0.01.
    pub struct Lamb {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-6,
        /// Whether to correct the averages for starting at zero.
        bias_correction: bool = true,
        /// Whether the gradient is averaged, instead of summed with decay.
        grad_averaging: bool = true,
        /// The limit on the norm of all gradients. 0 means none.
        max_grad_norm: f64 = 1.0,
        /// Whether to cap the trust ratio at 1.
        trust_clip: bool = false,
        /// Whether tensors without weight decay get a trust ratio too.
        always_adapt: bool = false,
        /// Whether to drop the elements of a step that go against the gradient.
        caution: bool = false,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
    }
}

impl Lamb {
    fn adam(&self) -> Adam {
        Adam::default().betas(self.betas).eps(self.eps)
    }
}

impl TensorRule for Lamb {
    name_and_defaults!("Lamb", lr = 1e-3, weight_decay = 0.01);
    check_options!(decays(betas), non_negative(eps, max_grad_norm));

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        initial_state(&self.adam(), weight)
    }

    update!(self, tick, weight, grad, state, {
        // A sum is the average over `1 - beta`, and an infinite count needs no correction.
        let scale = if self.grad_averaging { 1.0 } else { (1.0 - self.betas[0]).recip() };
        let count = if self.bias_correction { tick.count } else { u64::MAX };
        let mut direction =
            raw_update(&self.adam(), &Tick { lr: scale, count, ..*tick }, grad, state)?;
        if self.caution {
            direction = mask_by_sign(&direction, grad);
        }
        if self.decoupled_weight_decay {
            *weight *= tick.shrink();
        } else {
            direction += &*weight * tick.weight_decay;
        }
        if tick.weight_decay != 0.0 || self.always_adapt {
            let ratio = trust_ratio(weight, &direction, |weight, direction| weight / direction);
            direction *= if self.trust_clip { ratio.clamp_max(1.0) } else { ratio };
        }
        *weight -= direction * tick.lr;
    });

    fn max_grad_norm(&self) -> Option<f64> {
        (self.max_grad_norm > 0.0).then_some(self.max_grad_norm)
    }
}
