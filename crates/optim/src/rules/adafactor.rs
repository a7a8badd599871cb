use super::parts::*;

options! {
    /// Adafactor, as `torch.optim.Adafactor`: a matrix's state is one row and one column.
    /// The default learning rate is 0.01.
    pub struct Adafactor {
        /// Update `n` gives the newest square the fraction `n^beta2_decay`.
        beta2_decay: f64 = -0.8,
        /// The minimum root mean square of a gradient. By default it is the type's epsilon.
        eps1: Option<f64> = None,
        /// The minimum root mean square of a weight, which sizes its step.
        eps2: f64 = 1e-3,
        /// The limit on the root mean square of the direction.
        d: f64 = 1.0,
    }
}

impl TensorRule for Adafactor {
    name_and_defaults!("Adafactor", lr = 1e-2);

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        if weight.dim() < 2 {
            return Ok(vec![("variance", weight.zeros_like())]);
        }
        Ok(vec![
            ("row_var", mean_along(weight, -1).zeros_like()),
            ("col_var", mean_along(weight, -2).zeros_like()),
        ])
    }

    update!(self, tick, weight, grad, state, {
        let epsilon =
            if weight.kind() == Kind::Double { f64::EPSILON } else { f32::EPSILON.into() };
        let eps1 = self.eps1.unwrap_or(epsilon);
        let count = tick.count as f64;
        let beta = 1.0 - count.powf(self.beta2_decay);
        let square = grad.square();
        let variance = if let [rows, columns] = state {
            average(rows, &mean_along(&square, -1), beta);
            average(columns, &mean_along(&square, -2), beta);
            &*rows * &*columns / mean_along(rows, -2).clamp_min(eps1)
        } else {
            average(&mut state[0], &square, beta).shallow_clone()
        };
        let direction = grad * variance.clamp_min(eps1 * eps1).rsqrt();
        let size =
            root_mean_square(weight).clamp_min(self.eps2) * tick.lr.min(count.sqrt().recip());
        let excess = (root_mean_square(&direction) / self.d).clamp_min(1.0);
        *weight *= tick.shrink();
        *weight -= direction * (size / excess);
    });

    fn check(&self) -> Result<()> {
        require(self.beta2_decay <= 0.0, "beta2_decay", self.beta2_decay, "at most 0")?;
        require(self.d >= 1.0, "d", self.d, "at least 1")?;
        non_negative("eps1", self.eps1.unwrap_or(0.0)).and(non_negative("eps2", self.eps2))
    }
}
