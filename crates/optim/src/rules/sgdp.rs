use super::adamp::project;
use super::parts::*;

options! {
    /// SGD with the projection of [`AdamP`](super::AdamP), as timm's `SGDP`. The default learning rate is 0.01.
    pub struct Sgdp {
        /// The fraction of the velocity that each step keeps.
        momentum: f64 = 0.0,
        /// The fraction of each gradient that the velocity leaves out.
        dampening: f64 = 0.0,
        /// Whether to step from where the velocity leads.
        nesterov: bool = false,
        /// Added to each norm.
        eps: f64 = 1e-8,
        /// As AdamP's.
        delta: f64 = 0.1,
        /// As AdamP's.
        wd_ratio: f64 = 0.1,
    }
}

impl TensorRule for Sgdp {
    name_and_defaults!("Sgdp", lr = 1e-2);
    check_options!(
        decay(momentum),
        fraction(dampening),
        positive(eps),
        non_negative(delta, wd_ratio)
    );
    state!(self, weight, "momentum");

    update!(self, tick, weight, grad, [velocity], {
        *velocity *= self.momentum;
        *velocity += grad * (1.0 - self.dampening);
        let direction = if self.nesterov {
            grad + &*velocity * self.momentum
        } else {
            velocity.shallow_clone()
        };
        let (direction, ratio) =
            project(weight, grad, direction, [self.delta, self.wd_ratio, self.eps]);
        *weight -= (&*weight * (ratio * (tick.weight_decay / (1.0 - self.momentum))) + direction)
            * tick.lr;
    });
}
