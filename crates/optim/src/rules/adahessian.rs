use super::parts::*;

options! {
    /// AdamW that divides by the Hessian's diagonal instead of the gradient's size, as timm's `Adahessian`.
    /// The default learning rate is 0.1.
    ///
    /// A fit and `backward_step` estimate that diagonal. Before a bare `step`, use
    /// [`Optimizer::curvature`](crate::Optimizer::curvature).
    pub struct AdaHessian {
        /// The decays of the averages of the gradient and of the diagonal's square.
        betas: [f64; 2] = [0.9, 0.999],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// The power of the diagonal.
        hessian_power: f64 = 1.0,
        /// The random vectors of one estimate.
        n_samples: u64 = 1,
        /// Whether the elements of a convolution's kernel share their estimate.
        avg_conv_kernel: bool = false,
    }
}

impl TensorRule for AdaHessian {
    name_and_defaults!("AdaHessian", lr = 0.1);
    check_options!(decays(betas), positive(eps), fraction(hessian_power), at_least_one(n_samples));
    state!(self, weight, "hessian_diag", "exp_avg", "exp_hessian_diag_sq");

    update!(self, tick, weight, grad, [diagonal, mean, square], {
        let is_shared = self.avg_conv_kernel && weight.dim() == 4;
        let newest = if is_shared {
            diagonal.abs().mean_dim(vec![2, 3], true, None)
        } else {
            diagonal.shallow_clone()
        };
        let square =
            average(square, &newest.square(), self.betas[1]) / tick.bias_correction(self.betas[1]);
        let step_size = tick.lr / tick.bias_correction(self.betas[0]);
        *weight *= tick.shrink();
        *weight -= average(mean, grad, self.betas[0])
            / (square.pow_tensor_scalar(self.hessian_power / 2.0) + self.eps)
            * step_size;
    });

    fn hessian_samples(&self) -> u64 {
        self.n_samples
    }
}
