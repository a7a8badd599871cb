use super::pair;
use crate::metric::{Pair, scalar_metric};
use crate::{Max, Min, Moments, R2};

/// What of the targets [`Nrmse`] divides by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Normalization {
    /// Their mean.
    Mean,
    /// Their maximum less their minimum.
    Range,
    /// Their standard deviation.
    Std,
    /// Their Euclidean norm.
    L2,
}

scalar_metric! {
    /// The root mean squared error of one output, over a measure of its targets.
    Nrmse(by: Normalization), "nrmse", Pair<'a> => (Moments, Min, Max),
    observe: |input| Ok((R2.observe(input)?, Min::of(input.1)?, Max::of(input.1)?)),
    value: |(moments, least, most)| {
        let ([bias, mean], [[error_variance, _], [_, variance]]) = pair::bivariate(moments)?;
        Ok((error_variance + bias * bias).sqrt() / match by {
            Normalization::Mean => mean,
            Normalization::Range => most.get()? - least.get()?,
            Normalization::Std => variance.sqrt(),
            Normalization::L2 => ((variance + mean * mean) * moments.count() as f64).sqrt(),
        })
    },
}
