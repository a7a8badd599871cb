use gradkiln_backend::Tensor;

use super::terms::mean_of_terms;

/// The mean Kullback–Leibler divergence KL(p ‖ q) of `(p, q)`, which are scaled to sum to 1 along their last axis.
#[derive(Clone, Copy, Debug, Default)]
pub struct KlDivergence;

mean_of_terms!(KlDivergence, "kl_divergence", |_, p, q| divergence(&normalised(p), &normalised(q)));

/// The mean Jensen–Shannon divergence, likewise.
#[derive(Clone, Copy, Debug, Default)]
pub struct JensenShannon;

mean_of_terms!(JensenShannon, "jensen_shannon", |_, p, q| {
    let (p, q) = (normalised(p), normalised(q));
    let middle = (&p + &q) / 2.0;
    (divergence(&p, &middle) + divergence(&q, &middle)) / 2.0
});

fn normalised(shares: &Tensor) -> Tensor {
    shares / shares.sum_dim_intlist(-1, true, None)
}

fn divergence(p: &Tensor, q: &Tensor) -> Tensor {
    (p.xlogy(p) - p.xlogy(q)).sum_dim_intlist(-1, false, None)
}
