use serde::{Deserialize, Serialize};

use super::Muon;
use super::parts::*;

options! {
    /// [`Muon`] with each element over its root mean square, as timm's `Muon(algo="adamuon")`.
    /// The default learning rate is 0.02.
    pub struct AdaMuon {
        /// The decay of the gradient's average.
        momentum: f64 = 0.95,
        /// Whether to step from where the momentum leads. The fallback is then NAdamW.
        nesterov: bool = false,
        /// The number of Newton–Schulz steps.
        ns_steps: u64 = 5,
        /// Added to each denominator.
        eps: f64 = 1e-7,
        /// How a step's size follows the matrix's shape.
        adjust_lr: AdaMuonScale = AdaMuonScale::MatchRmsAdamw,
        /// The fallback's betas. The second is also the decay of the average square.
        betas: [f64; 2] = [0.9, 0.95],
        /// The fallback's learning rate, as a multiple of AdaMuon's.
        fallback_lr_scale: f64 = 1.0,
    }
}

/// The size of AdaMuon's step for a matrix of `rows` by `columns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AdaMuonScale {
    /// A root mean square of 0.2, so that AdamW's learning rates carry over.
    MatchRmsAdamw,
    /// Times `sqrt(rows / columns)`.
    RmsToRms,
    /// Times `1 / sqrt(columns)`.
    RsqrtIn,
}

impl AdaMuon {
    fn muon(&self) -> Muon {
        let Self { momentum, nesterov, ns_steps, eps, betas, fallback_lr_scale, .. } = *self;
        Muon { momentum, nesterov, ns_steps, eps, betas, fallback_lr_scale, ..Muon::default() }
    }
}

impl TensorRule for AdaMuon {
    name_and_defaults!("AdaMuon", lr = 0.02);
    state!(self, weight, "momentum_buffer", "exp_avg_sq");

    update!(self, tick, weight, grad, [mean, square], {
        let (direction, [rows, columns]) = self.muon().direction(grad, mean)?;
        let square = average(square, &direction.square(), self.betas[1]);
        let over_root = |correction: f64| &direction / ((square / correction).sqrt() + self.eps);
        let scaled = |scale: f64| over_root(tick.bias_correction(self.betas[1])) * scale;
        let normalised =
            |it: Tensor| &it / (it.norm() + self.eps) * (0.2 * (rows * columns).sqrt());
        *weight *= tick.shrink();
        *weight -= match self.adjust_lr {
            AdaMuonScale::MatchRmsAdamw => normalised(over_root(1.0)),
            AdaMuonScale::RmsToRms => scaled((rows / columns).sqrt()),
            AdaMuonScale::RsqrtIn => scaled(columns.sqrt().recip()),
        } * tick.lr;
    });

    fn check(&self) -> Result<()> {
        self.muon().check()
    }

    fn fallback(&self) -> Option<Fallback> {
        self.muon().fallback()
    }
}
