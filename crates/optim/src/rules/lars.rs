use super::Sgd;
use super::parts::*;

options! {
    /// SGD with each tensor's gradient scaled by its weight's norm, as timm's `Lars`.
    /// The default learning rate is 1.
    ///
    /// Without weight decay or `always_adapt` it is plain SGD, as in timm.
    pub struct Lars {
        /// The fraction of the velocity that each step keeps.
        momentum: f64 = 0.0,
        /// The fraction of each gradient after the first that the velocity leaves out.
        dampening: f64 = 0.0,
        /// Whether to step from where the velocity leads.
        nesterov: bool = false,
        /// The scaled gradient's norm, as a fraction of the weight's.
        trust_coeff: f64 = 1e-3,
        /// Added to the trust ratio's denominator.
        eps: f64 = 1e-8,
        /// Whether the trust ratio caps the learning rate instead of multiplying it: LARC.
        trust_clip: bool = false,
        /// Whether tensors without weight decay get a trust ratio too.
        always_adapt: bool = false,
    }
}

impl Lars {
    fn sgd(&self) -> Sgd {
        Sgd::default().momentum(self.momentum).dampening(self.dampening).nesterov(self.nesterov)
    }
}

impl TensorRule for Lars {
    name_and_defaults!("Lars", lr = 1.0);

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        initial_state(&self.sgd(), weight)
    }

    update!(self, tick, weight, grad, state, {
        let mut grad = grad.shallow_clone();
        if tick.weight_decay != 0.0 || self.always_adapt {
            let mut ratio = trust_ratio(weight, &grad, |weight, grad| {
                weight * self.trust_coeff / (grad + weight * tick.weight_decay + self.eps)
            });
            if self.trust_clip {
                ratio = (ratio / tick.lr).clamp_max(1.0);
            }
            grad = (grad + &*weight * tick.weight_decay) * ratio;
        }
        let without_decay = Tick { weight_decay: 0.0, ..*tick };
        run_rule(&self.sgd(), &without_decay, Operands::new(weight, &grad, state))?;
    });

    fn check(&self) -> Result<()> {
        self.sgd().check()?;
        positive("trust_coeff", self.trust_coeff).and(non_negative("eps", self.eps))
    }
}

/// `ratio` of the two norms, or 1 if either is zero, so that a zero tensor can start moving.
pub(super) fn trust_ratio(
    weight: &Tensor,
    direction: &Tensor,
    ratio: impl Fn(&Tensor, &Tensor) -> Tensor,
) -> Tensor {
    let (weight, direction) = (weight.norm(), direction.norm());
    ratio(&weight, &direction).where_scalarother(&weight.minimum(&direction).gt(0.0), 1.0)
}
