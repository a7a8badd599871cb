//! What follows the size of the data, where a recipe leaves it open.

use gradkiln_backend::Options;
use serde::{Deserialize, Serialize};

/// The card's key for it.
pub(crate) const BUDGET: &str = "budget";

/// It is stored, so that a resumed run keeps its length in a release with other rules.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Budget {
    /// For `train.batch_size = "auto"`.
    pub(crate) batch_size: usize,
    /// For `train.epochs = "auto"`.
    pub(crate) epochs: u64,
    /// For those options of the network that have no value.
    pub(crate) model: Options,
}

impl Default for Budget {
    /// That of the recipe `plain`, for data that has no rule.
    fn default() -> Self {
        Self { batch_size: 64, epochs: 10, model: Options::new() }
    }
}
