use gradkiln_backend::{ModuleT, Result, Tensor};

use crate::checks;

/// Stochastic depth: in training, a share of the examples skips a residual branch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DropPath {
    share: f64,
}

impl DropPath {
    /// timm's rule: the share rises evenly from zero in the first block to `rate` in the last.
    pub(crate) fn of_block(index: usize, blocks: usize, rate: f64) -> Result<Self> {
        let progress = index as f64 / blocks.saturating_sub(1).max(1) as f64;
        Ok(Self { share: checks::share("drop_path_rate", rate)? * progress })
    }

    pub(crate) fn drops(&self, train: bool) -> bool {
        train && self.share > 0.0
    }
}

impl ModuleT for DropPath {
    fn forward_t(&self, branch: &Tensor, train: bool) -> Tensor {
        if !self.drops(train) {
            return branch.shallow_clone();
        }
        let one_each =
            (1..branch.dim() as i64).fold(branch.detach(), |part, axis| part.narrow(axis, 0, 1));
        branch * one_each.ones_like().dropout(self.share, true)
    }
}
