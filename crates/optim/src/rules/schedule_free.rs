use super::RmsProp;
use super::parts::*;

options! {
    /// AdamW that averages its iterates in place of a decaying schedule, as `schedulefree.AdamWScheduleFree`.
    /// The default learning rate is 2.5e-3. It wants a warm-up.
    ///
    /// A fit validates and ends with that average. In a loop of your own it is
    /// [`Optimizer::averaged_weights`](crate::Optimizer::averaged_weights).
    pub struct ScheduleFreeAdamW {
        /// How near the average the gradient is taken, and the decay of its average square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// Iterate `n` counts as `n^r` in the average.
        r: f64 = 0.0,
        /// It also counts as this power of the largest learning rate so far.
        weight_lr_power: f64 = 2.0,
    }
}

impl TensorRule for ScheduleFreeAdamW {
    name_and_defaults!("ScheduleFreeAdamW", lr = 2.5e-3);
    check_options!(
        decays(betas),
        positive_pair(betas),
        positive(eps),
        non_negative(r, weight_lr_power)
    );
    state!(
        self,
        weight,
        "exp_avg_sq",
        "z" = weight.copy(),
        "lr_max" = number(weight, 0.0),
        "weight_sum" = number(weight, 0.0)
    );

    update!(self, tick, weight, grad, [square, iterate, largest_lr, total], {
        let counted = largest_lr.clamp_min_(tick.lr).pow_tensor_scalar(self.weight_lr_power)
            * (tick.count as f64).powf(self.r);
        *total += &counted;
        let (share, root) = (
            counted / total.clamp_min(f64::MIN_POSITIVE),
            tick.bias_correction(self.betas[1]).sqrt(),
        );
        let rmsprop = RmsProp::default().alpha(self.betas[1]).eps(self.eps * root);
        let step = raw_update(
            &rmsprop,
            &Tick { lr: tick.lr * root, ..*tick },
            grad,
            std::slice::from_ref(square),
        )?;
        let step = step + &*weight * (tick.lr * tick.weight_decay);
        *weight += (&*iterate - &*weight) * &share + &step * ((1.0 - share) * self.betas[0] - 1.0);
        *iterate -= step;
    });

    fn averaged_weight(&self, weight: &Tensor, state: &[Tensor]) -> Option<Tensor> {
        Some(weight.lerp(&state[1], 1.0 - 1.0 / self.betas[0]))
    }
}
