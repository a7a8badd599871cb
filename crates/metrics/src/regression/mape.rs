use super::pair;
use crate::metric::{Pair, scalar_metric};
use crate::{Count, Sum};

scalar_metric! {
    /// The mean absolute percentage error, over every element, as a fraction: 0.1 is 10%.
    ///
    /// A target of 0 counts as [`f64::EPSILON`], as in scikit-learn.
    Mape, "mape", Pair<'a> => (Sum, Count),
    observe: |input| pair::sum_errors(
        input,
        |y, target| (y - target).abs() / target.abs().max(f64::EPSILON),
        |y, target| y.f_sub(target)?.f_abs()?.f_div(&target.f_abs()?.f_clamp_min(f64::EPSILON)?),
    ),
    value: |(sum, count)| sum.per(count),
}

super::terms::weigh_terms!(
    Mape,
    |_, y, target| (y - target).abs() / target.abs().clamp_min(f64::EPSILON),
    std::convert::identity
);
