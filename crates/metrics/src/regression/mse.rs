use super::pair;
use crate::metric::{Pair, scalar_metric};
use crate::{Count, Sum};

scalar_metric! {
    /// The mean squared error, over every element.
    Mse, "mse", Pair<'a> => (Sum, Count),
    observe: |input| pair::sum_errors(
        input,
        |y, target| (y - target) * (y - target),
        |y, target| y.f_sub(target)?.f_square(),
    ),
    value: |(sum, count)| sum.per(count),
    sharing_key: Some("squared errors".to_owned()),
}

super::terms::weigh_terms!(Mse, |_, y, target| (y - target).square(), std::convert::identity);
