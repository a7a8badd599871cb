use super::parts::*;

/// A covariance and its basis, for each axis in turn.
const NAMES: [[&str; 2]; 5] =
    [["GG0", "Q0"], ["GG1", "Q1"], ["GG2", "Q2"], ["GG3", "Q3"], ["GG4", "Q4"]];

options! {
    /// Adam in the eigenbasis of Shampoo's preconditioner (Vyas and others, 2024), as `pytorch_optimizer.SOAP`.
    /// The default learning rate is 3e-3, and the default weight decay 0.01. The first update only finds the basis.
    ///
    /// For a matrix that is not square, rounding may pick part of that basis, so two devices can take different steps.
    pub struct Soap {
        /// The decays of the averages of the gradient, and of its square and its covariances.
        betas: [f64; 2] = [0.95, 0.95],
        /// Added to the denominator.
        eps: f64 = 1e-8,
        /// The updates between two of the basis.
        precondition_frequency: u64 = 10,
        /// A longer axis keeps its own basis.
        max_precondition_dim: i64 = 10_000,
        /// Whether a vector gets a basis too.
        precondition_1d: bool = false,
    }
}

impl Soap {
    fn axes(&self, weight: &Tensor) -> Vec<usize> {
        let is_rotated = |&axis: &usize| {
            weight.size()[axis] <= self.max_precondition_dim
                && (weight.dim() > 1 || self.precondition_1d)
        };
        (0..weight.dim().min(NAMES.len())).filter(is_rotated).collect()
    }
}

impl TensorRule for Soap {
    name_and_defaults!("Soap", lr = 3e-3, weight_decay = 0.01);
    check_options!(decays(betas), positive(eps), at_least_one(precondition_frequency));

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        let square = |axis: usize| {
            weight.new_zeros([weight.size()[axis]; 2], (weight.kind(), weight.device()))
        };
        let pairs = self
            .axes(weight)
            .into_iter()
            .flat_map(|axis| NAMES[axis].map(|name| (name, square(axis))));
        Ok(zeros(weight, &["exp_avg", "exp_avg_sq"]).into_iter().chain(pairs).collect())
    }

    update!(self, tick, weight, grad, [mean, square, pairs @ ..], {
        let (axes, tick) = (self.axes(weight), Tick { count: tick.count - 1, ..*tick });
        let rotate = |tensor: &Tensor, is_back: bool| {
            axes.iter().zip(pairs.chunks(2)).fold(
                tensor.shallow_clone(),
                |tensor, (&axis, pair)| {
                    along(&tensor, axis, |rows| {
                        if is_back { pair[1].mm(&rows) } else { pair[1].tr().mm(&rows) }
                    })
                },
            )
        };
        if tick.count > 0 {
            let root =
                average(square, &rotate(grad, false).square(), self.betas[1]).sqrt() + self.eps;
            let [step_size, unbias] = adam_factors(&tick, self.betas)[..] else { return Ok(()) };
            *weight -= rotate(&(rotate(average(mean, grad, self.betas[0]), false) / root), true)
                * (step_size / unbias);
            *weight *= tick.shrink();
        }
        for (&axis, [covariance, basis]) in axes.iter().zip(pairs.as_chunks_mut().0) {
            let rows = unfold(grad, axis);
            let covariance = average(covariance, &rows.mm(&rows.tr()), self.betas[1]);
            if tick.count == 0 {
                // A gradient that has overflowed must not fail here, as its update is then undone.
                basis.copy_(&covariance.nan_to_num(0.0, 0.0, 0.0).linalg_eigh("L").1.flip(1));
            } else if tick.count.is_multiple_of(self.precondition_frequency) {
                // One step of the power method, with the columns in the order of their eigenvalues.
                let product = covariance.mm(basis);
                let order = (&*basis * &product).sum_dim_intlist(0, false, None).argsort(0, true);
                square.copy_(&square.index_select(axis as i64, &order));
                basis.copy_(&Tensor::linalg_qr(&product.index_select(1, &order), "reduced").0);
            }
        }
    });
}
