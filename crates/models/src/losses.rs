use gradkiln_backend::tch::Reduction;
use gradkiln_backend::{Kind, Tensor};

/// PyTorch's label for an example that does not count.
const IGNORE_INDEX: i64 = -100;

/// The mean cross-entropy of logits `[.., C]` against labels `[..]`, or probabilities `[.., C]`.
pub fn cross_entropy(logits: &Tensor, targets: &Tensor) -> Tensor {
    smoothed_cross_entropy(logits, targets, 0.0)
}

/// As [`cross_entropy`], with the share `smoothing` of each target spread over all classes.
pub fn smoothed_cross_entropy(logits: &Tensor, targets: &Tensor, smoothing: f64) -> Tensor {
    let loss = |logits: &Tensor, targets: &Tensor| {
        logits.cross_entropy_loss::<Tensor>(targets, None, Reduction::Mean, IGNORE_INDEX, smoothing)
    };
    if logits.dim() <= 2 {
        return loss(logits, targets);
    }
    // libtorch would take the second dimension for the classes.
    let last_example_axis = if targets.kind() == Kind::Int64 { -1 } else { -2 };
    loss(&logits.flatten(0, -2), &targets.flatten(0, last_example_axis))
}
