use std::sync::LazyLock;

use gradkiln_backend::internal::seeded_normal;

use super::parts::*;

const NAMES: [&str; 8] = ["Q0", "Q1", "Q2", "Q3", "Q4", "Q5", "Q6", "Q7"];

/// The smallest normal `bfloat16`.
const TINY: f64 = 1.1754943508222875e-38;

/// By default the factors are fitted at each of the first 500 updates, and then ever less often.
static FITS: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let rate = |count: u64| (-0.001 * (count as f32 - 501.0)).exp().clamp(0.03, 1.0);
    let next =
        |&last: &u64| (last + 1..).find(|&count| (count - last) as f32 >= rate(count).recip());
    std::iter::successors(Some(1), next).take_while(|&count| count < 5000).collect()
});
const LONGEST_INTERVAL: u64 = 34;

options! {
    /// Momentum that is whitened by a factor for each axis (PSGD), as timm's `Kron`. The default learning rate is 1e-3.
    pub struct Kron {
        /// The decay of the gradient's average.
        momentum: f64 = 0.9,
        /// The fraction of updates that fit the factors. By default it falls from 1 to 0.03.
        preconditioner_update_probability: Option<f64> = None,
        /// A longer axis gets a diagonal factor.
        max_size_triangular: i64 = 2048,
        /// So does each axis of a tensor that has fewer.
        min_ndim_triangular: usize = 2,
        /// Whether the factors are fitted to the momentum, instead of the gradient.
        momentum_into_precond_update: bool = true,
        /// How fast they are fitted.
        precond_lr: f64 = 0.1,
        /// Their product at the start.
        precond_init_scale: f64 = 1.0,
        /// Whether weight decay shrinks the weight directly.
        decoupled_weight_decay: bool = false,
    }
}

/// Applies `change` to the factor of each axis, and the tensor unfolded along that axis.
fn by_factors(
    tensor: &Tensor,
    factors: &[Tensor],
    change: fn(&Tensor, Tensor) -> Tensor,
) -> Tensor {
    let apply = |tensor: Tensor, (axis, factor)| along(&tensor, axis, |rows| change(factor, rows));
    factors.iter().enumerate().fold(tensor.atleast_1d(), apply)
}

fn times(factor: &Tensor, rows: Tensor) -> Tensor {
    if factor.dim() == 1 { factor.unsqueeze(1) * rows } else { factor.mm(&rows) }
}

/// A lower bound on the spectral norm of a symmetric matrix: one step of the power method from its longest row.
fn spectral_norm(matrix: &Tensor) -> Tensor {
    let largest = matrix.abs().max();
    let unit = matrix / &largest;
    let longest =
        unit.index_select(0, &unit.square().sum_dim_intlist(1, false, None).argmax(0, true));
    let next = longest.mm(&unit);
    ((&next / next.norm()).mm(&unit).norm() * &largest).where_self(&largest.gt(0.0), &largest)
}

impl Kron {
    fn is_fitted_at(&self, count: u64) -> bool {
        match (self.preconditioner_update_probability, count.checked_sub(FITS[FITS.len() - 1])) {
            (Some(rate), _) => count.is_multiple_of(rate.recip().ceil() as u64),
            (None, Some(past)) => past.is_multiple_of(LONGEST_INTERVAL),
            (None, None) => FITS.binary_search(&count).is_ok(),
        }
    }

    /// Moves the `factors` towards those that make `sample` white, by comparing it with `noise`.
    fn fit(&self, factors: &mut [Tensor], sample: &Tensor, noise: &Tensor) {
        let whitened = by_factors(sample, factors, times);
        let coloured = by_factors(noise, factors, |factor, rows| match factor.dim() {
            1 => rows / factor.unsqueeze(1),
            _ => factor.tr().linalg_solve_triangular(&rows, false, true, false),
        });
        for (axis, factor) in factors.iter_mut().enumerate() {
            let [first, second] =
                [&whitened, &coloured].map(|it| unfold(it, axis)).map(|rows| match factor.dim() {
                    1 => rows.square().sum_dim_intlist(1, false, None),
                    _ => rows.mm(&rows.tr()),
                });
            let (slope, both) = ((&first - &second) * self.precond_lr, first + second);
            *factor -= match factor.dim() {
                1 => slope * &*factor / (both.max() + TINY),
                _ => (slope.triu(0) / (spectral_norm(&both) + TINY)).mm(factor),
            };
        }
    }
}

impl TensorRule for Kron {
    name_and_defaults!("Kron", lr = 1e-3);
    check_options!(
        decay(momentum),
        positive(precond_lr, precond_init_scale),
        optional_positive(preconditioner_update_probability)
    );

    fn initial_state(&self, weight: &Tensor) -> Result<Slots> {
        let shape = weight.atleast_1d().size();
        require(shape.len() <= NAMES.len(), "a tensor's axes", shape.len(), "at most 8 for Kron")?;
        let factor = |&length: &i64| {
            let scale = self.precond_init_scale.powf(1.0 / shape.len() as f64);
            let diagonal = Tensor::full(length, scale, (weight.kind(), weight.device()));
            let is_full = (2..=self.max_size_triangular).contains(&length)
                && shape.len() >= self.min_ndim_triangular;
            if is_full { diagonal.diag(0) } else { diagonal }
        };
        Ok(zeros(weight, &["momentum_buffer"])
            .into_iter()
            .chain(NAMES.into_iter().zip(shape.iter().map(factor)))
            .collect())
    }

    update!(self, tick, weight, grad, [mean, factors @ ..], {
        let mean = average(mean, grad, self.momentum) / tick.bias_correction(self.momentum);
        if self.is_fitted_at(tick.count) {
            let sample = if self.momentum_into_precond_update { &mean } else { grad };
            self.fit(factors, sample, &seeded_normal(tick.count, grad)?);
        }
        if tick.count.is_multiple_of(100) {
            // This leaves their product as it is, and keeps each from overflowing.
            let logs =
                Tensor::stack(&Vec::from_iter(factors.iter().map(|it| it.abs().max().log())), 0);
            factors
                .iter_mut()
                .zip((logs.mean(None) - logs).exp().unbind(0))
                .for_each(|(it, scale)| *it *= scale);
        }
        let direction =
            by_factors(&mean, factors, |factor, rows| times(&factor.tr(), times(factor, rows)));
        let direction =
            &direction * (1.1_f64 / (root_mean_square(&direction) + 1e-8)).clamp_max(1.0);
        let direction =
            decay(tick, weight, &direction.reshape_as(weight), self.decoupled_weight_decay);
        *weight -= direction * tick.lr;
    });
}
