use super::pair;
use crate::metric::{Pair, scalar_metric};
use crate::{Moments, Pearson};

scalar_metric! {
    /// Lin's concordance correlation of one output with its targets, from sample variances as in torchmetrics.
    Concordance, "concordance", Pair<'a> => Moments,
    observe: |input| Pearson.observe(input),
    value: |moments| {
        let ([mean, target_mean], [[first, covariance], [_, second]]) = pair::bivariate(moments)?;
        let bias = (mean - target_mean).powi(2) * (1.0 - 1.0 / moments.count() as f64);
        Ok(2.0 * covariance / (first + second + bias))
    },
}
