use super::terms::terms;
use crate::metric::{Pair, scalar_metric};
use crate::{Count, Sum};

scalar_metric! {
    /// Of the elements in which the prediction or the target reaches this threshold, the fraction in which both do.
    CriticalSuccessIndex(threshold: f64), "critical_success_index", Pair<'a> => (Sum, Sum, Count),
    observe: |input| {
        // A NaN prediction stays one.
        let (both, either) = terms(input, |y, target| {
            (y.minimum(target).ge(threshold) + y.clamp(0, 0), y.maximum(target).ge(threshold))
        })?;
        Ok((Sum::of(&both)?, Sum::of(&either)?, Count::new(both.numel())))
    },
    value: |(both, either, count)| Ok(both.per(count)? / either.per(count)?.max(f64::MIN_POSITIVE)),
}
