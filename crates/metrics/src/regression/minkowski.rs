use super::terms::terms;
use crate::metric::{Pair, scalar_metric};
use crate::{Count, Sum};

scalar_metric! {
    /// The norm of all errors, of this order.
    Minkowski(order: f64), "minkowski", Pair<'a> => (Sum, Count),
    observe: |input| Sum::with_count(&terms(input, |y, target| (y - target).abs().pow_tensor_scalar(order))?),
    value: |(sum, count)| sum.per(count).and(sum.get()).map(|sum| sum.powf(order.recip())),
}
