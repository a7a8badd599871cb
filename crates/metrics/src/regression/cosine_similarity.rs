use gradkiln_backend::Tensor;

use super::terms::mean_of_terms;

/// The mean cosine of the angle between predictions and targets, along their last axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct CosineSimilarity;

mean_of_terms!(CosineSimilarity, "cosine_similarity", |_, y, target| Tensor::cosine_similarity(
    y,
    target,
    -1,
    f64::MIN_POSITIVE.sqrt()
));
