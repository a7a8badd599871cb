use super::pair;
use super::r2::fraction_explained;
use crate::metric::{Pair, scalar_metric};
use crate::{Moments, R2};

scalar_metric! {
    /// The fraction of one output's variance that is explained. Unlike [`R2`], it ignores a bias.
    ExplainedVariance, "explained_variance", Pair<'a> => Moments,
    observe: |input| R2.observe(input),
    value: |moments| {
        let (_, [[error_variance, _], [_, variance]]) = pair::bivariate(moments)?;
        Ok(fraction_explained(error_variance, variance))
    },
    sharing_key: R2.sharing_key(),
}
