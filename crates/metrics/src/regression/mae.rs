use super::pair;
use crate::metric::{Pair, scalar_metric};
use crate::{Count, Sum};

scalar_metric! {
    /// The mean absolute error, over every element.
    Mae, "mae", Pair<'a> => (Sum, Count),
    observe: |input| pair::sum_errors(
        input,
        |y, target| (y - target).abs(),
        |y, target| y.f_sub(target)?.f_abs(),
    ),
    value: |(sum, count)| sum.per(count),
}

super::terms::weigh_terms!(Mae, |_, y, target| (y - target).abs(), std::convert::identity);
