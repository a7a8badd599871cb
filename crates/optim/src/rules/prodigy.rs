use super::parts::*;

options! {
    /// AdamW that estimates its own step size `d`, as `prodigyopt.Prodigy`. Leave the learning rate at 1.
    pub struct Prodigy {
        /// The decays of the averages of the gradient and of its square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator, times `d`.
        eps: f64 = 1e-8,
        /// Where `d` starts.
        d0: f64 = 1e-6,
        /// What multiplies each estimate of `d`.
        d_coef: f64 = 1.0,
        /// Whether to correct the averages for starting at zero.
        use_bias_correction: bool = false,
        /// Whether the estimate leaves out the learning rate, which suits a warm-up.
        safeguard_warmup: bool = false,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = true,
    }
}

impl TensorRule for Prodigy {
    name_and_defaults!("Prodigy", lr = 1.0);
    check_options!(decays(betas), positive(eps, d0, d_coef));
    state!(
        self,
        weight,
        "d" = number(weight, self.d0),
        "d_numerator" = number(weight, 0.0),
        "dlr" = number(weight, 0.0),
        "s",
        "p0" = weight.copy(),
        "exp_avg",
        "exp_avg_sq",
        "shrink" = number(weight, 0.0)
    );

    update!(self, tick, weight, grad, [d, progress, size, sum, start, mean, square, shrink], {
        let ([beta1, beta2], d) = (self.betas, &*d);
        let correction = tick.bias_correction(beta2).sqrt() / tick.bias_correction(beta1);
        size.copy_(&(d * (tick.lr * if self.use_bias_correction { correction } else { 1.0 })));
        let (inside, outside) = if self.decoupled_weight_decay {
            (0.0, tick.weight_decay)
        } else {
            (tick.weight_decay, 0.0)
        };
        let (grad, growth) = (grad + &*weight * inside, d / self.d0);
        *progress *= beta2.sqrt();
        *progress += (&grad * (&*start - &*weight)).sum(Kind::Double) * &growth * &*size;
        *sum *= beta2.sqrt();
        *sum += &grad * (growth * if self.safeguard_warmup { d } else { &*size });
        let scaled = grad * d;
        average(square, &scaled.square(), beta2);
        average(mean, &scaled, beta1);
        drop(shrink.fill_(outside));
    });

    /// The step waits for the new `d`, which scales `eps`.
    fn pool(&self, members: &mut [(Tensor, &mut [Tensor])]) {
        let each = |part: fn(&[Tensor]) -> Tensor| {
            Tensor::stack(&Vec::from_iter(members.iter().map(|it| part(it.1))), 0)
        };
        let progress = each(|it| it[1].shallow_clone()).sum(None);
        let distance = progress / each(|it| it[3].abs().sum(Kind::Double)).sum(None) * self.d_coef;
        let d = each(|it| it[0].shallow_clone()).max().maximum(&distance.nan_to_num(0.0, 0.0, 0.0));
        for (weight, state) in members {
            let [_, _, size, _, _, mean, square, shrink] = &**state else { continue };
            let wide = weight.to_kind(mean.kind());
            weight
                .copy_(&(&wide - (&wide * shrink + mean / (square.sqrt() + &d * self.eps)) * size));
            state[0].copy_(&d);
            // A weight that has no gradient at the next step stays where it is.
            drop(state[2].zero_());
        }
    }
}
