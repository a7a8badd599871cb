use super::parts::*;

options! {
    /// Big Vision's Adafactor, as timm's `AdafactorBigVision`. The default learning rate is 1.
    pub struct AdafactorBv {
        /// A tensor's two longest axes are factored if both have this length.
        min_dim_size_to_factor: i64 = 16,
        /// Update `n` gives the newest square the fraction `(n - decay_offset)^-decay_rate`.
        decay_rate: f64 = 0.8,
        /// See `decay_rate`.
        decay_offset: u64 = 0,
        /// The largest decay of the average square.
        beta2_cap: f64 = 0.999,
        /// The decay of the direction's average.
        momentum: f64 = 0.9,
        /// Whether that average is kept in `bfloat16`.
        bf16_momentum: bool = true,
        /// Added to each square.
        eps: f64 = 1e-30,
        /// The limit on the root mean square of the direction.
        clipping_threshold: Option<f64> = None,
        /// Whether weight decay is independent of the learning rate.
        unscaled_wd: bool = false,
    }
}

impl AdafactorBv {
    /// The second longest and the longest.
    fn factored_axes(&self, weight: &Tensor) -> Option<[i64; 2]> {
        let mut axes = Vec::from_iter(weight.size().into_iter().zip(0..));
        axes.sort_unstable();
        let &[(length, second), (_, longest)] = axes.last_chunk()?;
        (length >= self.min_dim_size_to_factor).then_some([second, longest])
    }
}

impl TensorRule for AdafactorBv {
    name_and_defaults!("AdafactorBv", lr = 1.0);
    check_options!(
        decay(momentum, beta2_cap),
        positive(decay_rate, eps),
        optional_positive(clipping_threshold)
    );

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        let mut state = match self.factored_axes(weight) {
            Some([second, longest]) => [("exp_avg_sq_r", longest), ("exp_avg_sq_c", second)]
                .map(|(name, axis)| (name, mean_along(weight, axis).zeros_like()))
                .into(),
            None => zeros(weight, &["exp_avg_sq"]),
        };
        let kind = if self.bf16_momentum { Kind::BFloat16 } else { weight.kind() };
        state
            .extend((self.momentum != 0.0).then(|| ("exp_avg", weight.zeros_like().to_kind(kind))));
        Ok(state)
    }

    update!(self, tick, weight, grad, state, {
        let count = tick.count.saturating_sub(self.decay_offset).max(1) as f64;
        let (beta, square) =
            ((1.0 - count.powf(-self.decay_rate)).min(self.beta2_cap), grad.square() + self.eps);
        let mut direction = match (self.factored_axes(weight), &mut *state) {
            (Some([second, longest]), [rows, columns, ..]) => {
                let rows = average(rows, &mean_along(&square, longest), beta);
                grad * (rows / mean_along(rows, second)).rsqrt()
                    * average(columns, &mean_along(&square, second), beta).rsqrt()
            }
            (_, state) => grad * average(&mut state[0], &square, beta).rsqrt(),
        };
        if let Some(limit) = self.clipping_threshold {
            direction /= (root_mean_square(&direction) / limit).clamp_min(1.0);
        }
        if let Some(mean) = state.last_mut().filter(|_| self.momentum != 0.0) {
            direction =
                average(mean, &direction.to_kind(mean.kind()), self.momentum).to_kind(grad.kind());
        }
        *weight *= if self.unscaled_wd { 1.0 - tick.weight_decay } else { tick.shrink() };
        *weight -= direction * tick.lr;
    });
}
