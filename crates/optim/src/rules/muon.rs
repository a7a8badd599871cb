use gradkiln_backend::internal::low_precision_matmul_kind;
use gradkiln_backend::kernels::linear;
use serde::{Deserialize, Serialize};

use super::parts::*;
use super::{AdamW, NAdamW};
use crate::AnyRule;

/// The polynomial of each Newton–Schulz step, as timm's `quintic`. Further steps repeat the last.
const COEFFICIENTS: [[f64; 3]; 5] = [
    [4.0848, -6.8946, 2.9270],
    [3.9505, -6.3029, 2.6377],
    [3.7418, -5.5913, 2.3037],
    [2.8769, -3.1427, 1.2046],
    [2.8366, -3.0525, 1.2012],
];

options! {
    /// Orthogonalised momentum, as timm's `Muon`. The default learning rate is 0.02.
    ///
    /// A convolution counts as a matrix with a row for each output channel. Vectors, very thin
    /// matrices, and groups marked `use_fallback`, go to AdamW.
    pub struct Muon {
        /// The decay of the gradient's average.
        momentum: f64 = 0.95,
        /// Whether to step from where the momentum leads. The fallback is then NAdamW.
        nesterov: bool = false,
        /// The number of Newton–Schulz steps.
        ns_steps: u64 = 5,
        /// The minimum norm to divide by, and the fallback's `eps`.
        eps: f64 = 1e-7,
        /// How a step's size follows the matrix's shape.
        adjust_lr: MuonScale = MuonScale::MatchRmsAdamw,
        /// The fallback's betas.
        betas: [f64; 2] = [0.9, 0.95],
        /// The fallback's learning rate, as a multiple of Muon's.
        fallback_lr_scale: f64 = 1.0,
    }
}

/// What multiplies Muon's learning rate for a matrix of `rows` by `columns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MuonScale {
    /// `0.2 * sqrt(max(rows, columns))`, so that AdamW's learning rates carry over.
    MatchRmsAdamw,
    /// `sqrt(max(1, rows / columns))`.
    Original,
    /// `sqrt(rows / columns)`.
    RmsToRms,
}

impl Muon {
    /// Moves the gradient's `mean`, and returns it orthogonalised, with the sides of its matrix.
    pub(super) fn direction(&self, grad: &Tensor, mean: &mut Tensor) -> Result<(Tensor, [f64; 2])> {
        let mean = average(mean, grad, self.momentum);
        let matrix =
            if self.nesterov { grad.lerp(mean, self.momentum) } else { mean.shallow_clone() }
                .flatten(1, -1);
        let (rows, columns) = matrix.size2()?;
        Ok((
            self.orthogonalise(&matrix, rows > columns).reshape_as(grad),
            [rows as f64, columns as f64],
        ))
    }

    /// Moves every singular value of `matrix` close to 1.
    fn orthogonalise(&self, matrix: &Tensor, is_tall: bool) -> Tensor {
        // The Gram matrix of the short side is the smaller one.
        let wide = |matrix: Tensor| if is_tall { matrix.tr() } else { matrix };
        let mut x = wide(matrix.to_kind(low_precision_matmul_kind(matrix.device())));
        x = &x / x.norm().clamp_min(self.eps);
        for step in 0..self.ns_steps as usize {
            let [a, b, c] = COEFFICIENTS[step.min(COEFFICIENTS.len() - 1)];
            // `linear` transposes its second matrix, and the Gram matrix is symmetric.
            let gram = linear(&x, &x, None);
            let polynomial = &gram * b + linear(&gram, &gram, None) * c;
            x = &x * a + linear(&polynomial, &x.tr(), None);
        }
        wide(x).to_kind(matrix.kind())
    }
}

impl TensorRule for Muon {
    name_and_defaults!("Muon", lr = 0.02);
    check_options!(
        decay(momentum),
        decays(betas),
        at_least_one(ns_steps),
        positive(eps),
        non_negative(fallback_lr_scale)
    );

    state!(self, weight, "momentum_buffer");

    update!(self, tick, weight, grad, [mean], {
        let (direction, [rows, columns]) = self.direction(grad, mean)?;
        let scale = match self.adjust_lr {
            MuonScale::MatchRmsAdamw => 0.2 * rows.max(columns).sqrt(),
            MuonScale::Original => (rows / columns).max(1.0).sqrt(),
            MuonScale::RmsToRms => (rows / columns).sqrt(),
        };
        *weight *= tick.shrink();
        *weight -= direction * (tick.lr * scale);
    });

    fn fallback(&self) -> Option<Fallback> {
        let rule: AnyRule = match self.nesterov {
            true => NAdamW::default().betas(self.betas).eps(self.eps).into(),
            false => AdamW::default().betas(self.betas).eps(self.eps).into(),
        };
        Some(Fallback::new(rule, self.fallback_lr_scale, is_vector_or_thin))
    }
}

fn is_vector_or_thin(shape: &[i64]) -> bool {
    let [rows @ (2..), (2..), ..] = *shape else { return true };
    let columns: i64 = shape[1..].iter().product();
    let (short, long) = (rows.min(columns), rows.max(columns));
    short < 4 || long > 128 * short
}
