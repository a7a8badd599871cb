use super::pair;
use crate::Moments;
use crate::metric::{Pair, scalar_metric};

scalar_metric! {
    /// Pearson's correlation of one output with its targets. It is NaN if either is constant.
    Pearson, "pearson", Pair<'a> => Moments,
    observe: |input| {
        let (predictions, targets) = pair::single_output(input)?;
        Moments::of_columns(&[predictions, targets])
    },
    value: |moments| {
        let (_, [[first, covariance], [_, second]]) = pair::bivariate(moments)?;
        Ok((covariance / (first.sqrt() * second.sqrt())).clamp(-1.0, 1.0))
    },
}
