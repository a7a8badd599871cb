use super::parts::*;
use super::{Adam, NAdamW};

options! {
    /// Adam that does not lengthen a weight whose length has no effect, as timm's `AdamP`.
    /// The default learning rate is 1e-3.
    pub struct AdamP {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to each denominator.
        eps: f64 = 1e-8,
        /// A weight counts as such if its cosine with the gradient is below this over the root of its size.
        delta: f64 = 0.1,
        /// What multiplies the weight decay of such a weight.
        wd_ratio: f64 = 0.1,
        /// Whether to step from where the momentum leads.
        nesterov: bool = false,
    }
}

impl TensorRule for AdamP {
    name_and_defaults!("AdamP", lr = 1e-3);
    check_options!(decays(betas), positive(eps), non_negative(delta, wd_ratio));
    state!(self, weight, "exp_avg", "exp_avg_sq");

    update!(self, tick, weight, grad, state, {
        let step = match self.nesterov {
            true => {
                raw_update(&NAdamW::default().betas(self.betas).eps(self.eps), tick, grad, state)?
            }
            false => {
                raw_update(&Adam::default().betas(self.betas).eps(self.eps), tick, grad, state)?
            }
        };
        let (step, ratio) = project(weight, grad, step, [self.delta, self.wd_ratio, self.eps]);
        *weight -= &*weight * (ratio * (tick.lr * tick.weight_decay)) + step;
    });
}

/// The `step` without its part along the weight, and what multiplies the decay, if each output
/// channel or else the whole weight is at right angles to its gradient.
pub(super) fn project(
    weight: &Tensor,
    grad: &Tensor,
    step: Tensor,
    [delta, ratio, eps]: [f64; 3],
) -> (Tensor, Tensor) {
    let mut chosen = (step.shallow_clone(), number(weight, 1.0));
    for rows in
        weight.size().first().filter(|_| weight.dim() > 1).into_iter().flat_map(|&rows| [1, rows])
    {
        let [own, grad, flat] = [weight, grad, &step].map(|it| it.reshape([rows, -1]));
        let cosine = Tensor::cosine_similarity(&grad, &own, 1, eps).abs().max();
        let holds = cosine.lt(delta / (own.size()[1] as f64).sqrt());
        let unit = &own / (own.norm_scalaropt_dim(2, [1], true) + eps);
        let tangent = &flat - &unit * (&unit * &flat).sum_dim_intlist(1, true, None);
        chosen = (
            tangent.reshape_as(weight).where_self(&holds, &chosen.0),
            chosen.1.masked_fill(&holds, ratio),
        );
    }
    chosen
}
