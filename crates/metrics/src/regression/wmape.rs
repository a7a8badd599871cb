use super::terms::terms;
use crate::metric::{Pair, scalar_metric};
use crate::{Count, Sum};

scalar_metric! {
    /// The summed absolute error over the summed size of the targets.
    Wmape, "wmape", Pair<'a> => (Sum, Sum, Count),
    observe: |input| {
        let (errors, sizes) = terms(input, |y, target| ((y - target).abs(), target.abs()))?;
        Ok((Sum::of(&errors)?, Sum::of(&sizes)?, Count::new(errors.numel())))
    },
    value: |(errors, sizes, count)| Ok(errors.per(count)? / sizes.per(count)?.max(f64::EPSILON)),
}
