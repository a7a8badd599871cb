use gradkiln_backend::{Tensor, kernels};

/// The mean cross-entropy of logits `[.., C]` against labels `[..]`, or probabilities `[.., C]`.
///
/// As in PyTorch, examples with the label −100 are left out.
pub fn cross_entropy(logits: &Tensor, targets: &Tensor) -> Tensor {
    smoothed_cross_entropy(logits, targets, 0.0)
}

/// As [`cross_entropy`], with the fraction `smoothing` of each target spread over all classes.
pub fn smoothed_cross_entropy(logits: &Tensor, targets: &Tensor, smoothing: f64) -> Tensor {
    kernels::cross_entropy(logits, targets, smoothing)
}
