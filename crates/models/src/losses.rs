//! The usual losses. Each is a mean over its batch, unless its name says otherwise.
//!
//! Like a `tch` operation they panic on a bad shape, and they never broadcast predictions against targets.

use gradkiln_backend::tch::Reduction;
use gradkiln_backend::{Kind, Tensor, kernels};

/// The label of an example that is left out, such as padding.
pub const IGNORED: i64 = -100;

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

/// The cross-entropy of each of the labels `[..]`, for weighting them. An [`IGNORED`] one gets 0.
pub fn each_cross_entropy(logits: &Tensor, labels: &Tensor) -> Tensor {
    check_shapes(&logits.select(-1, 0), labels);
    let rows = logits.reshape([labels.numel() as i64, -1]);
    rows.cross_entropy_loss(&labels.flatten(0, -1), None::<Tensor>, Reduction::None, IGNORED, 0.0)
        .view_as(labels)
}

/// Cross-entropy as a mean that is weighted by the `[C]` weights of the labels' classes.
pub fn class_weighted_cross_entropy(logits: &Tensor, labels: &Tensor, weights: &Tensor) -> Tensor {
    weighted_mean(
        &each_cross_entropy(logits, labels),
        &(weights.take(&labels.clamp_min(0)) * labels.ne(IGNORED)),
    )
}

/// Cross-entropy in which an example of probability `p` counts `(1 - p)^gamma` (Lin and others, 2017).
pub fn focal(logits: &Tensor, labels: &Tensor, gamma: f64) -> Tensor {
    let losses = each_cross_entropy(logits, labels);
    // At a certain example, a power below 1 has no finite slope.
    let doubts = (-(-&losses).expm1()).clamp_min(1e-12);
    weighted_mean(&(doubts.pow_tensor_scalar(gamma) * losses), &labels.ne(IGNORED))
}

/// Of logits against targets from 0 to 1, as `BCEWithLogitsLoss`.
pub fn binary_cross_entropy(logits: &Tensor, targets: &Tensor) -> Tensor {
    logits.binary_cross_entropy_with_logits(
        &targets_for(logits, targets),
        None::<Tensor>,
        None,
        Reduction::Mean,
    )
}

/// One minus the soft Dice score of each example's logits `[N, ..]` against its mask, with 1 added above and below.
pub fn dice(logits: &Tensor, masks: &Tensor) -> Tensor {
    let (masks, found) = (targets_for(logits, masks), logits.sigmoid());
    let sum = |values: Tensor| values.flatten(1, -1).sum_dim_intlist(1, false, None);
    -((sum(&found * &masks) * 2.0_f64 + 1.0) / (sum(found + masks) + 1.0)).mean(None) + 1.0
}

/// The squared error.
pub fn mse(predictions: &Tensor, targets: &Tensor) -> Tensor {
    predictions.mse_loss(&targets_for(predictions, targets), Reduction::Mean)
}

/// The absolute error.
pub fn mae(predictions: &Tensor, targets: &Tensor) -> Tensor {
    predictions.l1_loss(&targets_for(predictions, targets), Reduction::Mean)
}

/// Half the squared error up to `delta`, and a straight line beyond.
pub fn huber(predictions: &Tensor, targets: &Tensor, delta: f64) -> Tensor {
    predictions.huber_loss(&targets_for(predictions, targets), Reduction::Mean, delta)
}

/// The Kullback-Leibler divergence from a `teacher`'s softened logits `[.., C]` to a `student`'s, times
/// the `temperature` squared (Hinton and others, 2015). The teacher gets no gradient.
pub fn distillation(student: &Tensor, teacher: &Tensor, temperature: f64) -> Tensor {
    let wanted = (targets_for(student, &teacher.detach()) / temperature).softmax(-1, None);
    let terms =
        (student / temperature).log_softmax(-1, None).kl_div(&wanted, Reduction::None, false);
    terms.sum_dim_intlist(-1, false, None).mean(None) * temperature.powi(2)
}

/// The triplet loss of each of the embeddings `[N, D]` with its farthest example of the same label, and its
/// nearest of another (Hermans and others, 2017). An example that lacks either is left out.
pub fn batch_hard_triplet(embeddings: &Tensor, labels: &Tensor, margin: f64) -> Tensor {
    check_shapes(&embeddings.select(1, 0), labels);
    const WITHOUT_MATRIX_PRODUCT: i64 = 2;
    let distances = Tensor::cdist(embeddings, embeddings, 2.0, WITHOUT_MATRIX_PRODUCT);
    let is_same = labels.unsqueeze(0).eq_tensor(&labels.unsqueeze(1));
    let farthest = (&distances * &is_same).amax(1, false);
    let nearest = distances.masked_fill(&is_same, f64::INFINITY).amin(1, false);
    let has_both = is_same
        .sum_dim_intlist(1, false, None)
        .gt(1)
        .logical_and(&is_same.all_dim(1, false).logical_not());
    weighted_mean(&(farthest - nearest + margin).relu(), &has_both)
}

/// How badly each row of `first` `[N, D]` picks out its row of `second` by cosine similarity, and the reverse, as in CLIP.
pub fn info_nce(first: &Tensor, second: &Tensor, temperature: f64) -> Tensor {
    let [first, second] = [first, &targets_for(first, second)]
        .map(|rows| rows / rows.norm_scalaropt_dim(2, 1, true).clamp_min(1e-12));
    let logits = first.matmul(&second.tr()) / temperature;
    let labels = Tensor::arange(logits.size()[0], (Kind::Int64, logits.device()));
    (cross_entropy(&logits, &labels) + cross_entropy(&logits.tr(), &labels)) / 2.0
}

/// The mean of `losses` by `weights` of their shape, or by a mask. It is 0 if all weights are.
/// A loss of weight 0 may be anything, also NaN.
pub fn weighted_mean(losses: &Tensor, weights: &Tensor) -> Tensor {
    let (weights, kind) = (targets_for(losses, weights), losses.kind());
    // A count in a 16-bit type would be rounded.
    let kind = if kind == Kind::Double { kind } else { Kind::Float };
    let total = weights.sum(kind);
    (losses.masked_fill(&weights.eq(0), 0) * weights).sum(kind) / total.masked_fill(&total.eq(0), 1)
}

/// Whole numbers and booleans get the type of the predictions.
#[track_caller]
fn targets_for(predictions: &Tensor, targets: &Tensor) -> Tensor {
    check_shapes(predictions, targets);
    match targets.is_floating_point() && targets.kind() != Kind::Double {
        true => targets.shallow_clone(),
        false => targets.to_kind(predictions.kind()),
    }
}

#[track_caller]
fn check_shapes(predictions: &Tensor, targets: &Tensor) {
    let (expected, found) = (predictions.size(), targets.size());
    assert!(
        expected == found,
        "these predictions need targets of the shape {expected:?}, not {found:?}"
    );
}
