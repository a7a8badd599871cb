use gradkiln_backend::{ModuleT, Result, Tensor};

use crate::checks;

/// Stochastic depth: in training, each example may skip a residual branch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DropPath {
    probability: f64,
}

impl DropPath {
    /// As in timm, the probability rises linearly from zero in the first block to `rate` in the last.
    pub(crate) fn of_block(index: usize, blocks: usize, rate: f64) -> Result<Self> {
        let progress = index as f64 / blocks.saturating_sub(1).max(1) as f64;
        Ok(Self { probability: checks::probability("drop_path_rate", rate)? * progress })
    }

    pub(crate) fn drops(&self, train: bool) -> bool {
        train && self.probability > 0.0
    }
}

impl ModuleT for DropPath {
    fn forward_t(&self, branch: &Tensor, train: bool) -> Tensor {
        if !self.drops(train) {
            return branch.shallow_clone();
        }
        let per_example =
            (1..branch.dim() as i64).fold(branch.detach(), |part, axis| part.narrow(axis, 0, 1));
        branch * per_example.ones_like().dropout(self.probability, true)
    }
}
