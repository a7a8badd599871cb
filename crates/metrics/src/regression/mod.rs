//! Metrics of `(predictions, targets)`, two tensors of one shape.

mod explained_variance;
mod mae;
mod mape;
mod mse;
mod pair;
mod pearson;
mod r2;
mod rmse;
mod spearman;

pub use explained_variance::ExplainedVariance;
pub use mae::Mae;
pub use mape::Mape;
pub use mse::Mse;
pub use pearson::Pearson;
pub use r2::R2;
pub use rmse::Rmse;
pub use spearman::Spearman;
