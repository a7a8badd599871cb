use gradkiln_backend::Tensor;

use crate::metric::scalar_metric;
use crate::{Count, Sum};

scalar_metric! {
    /// The mean of all the elements of every batch.
    Mean, "mean", &'a Tensor => (Sum, Count),
    observe: |values| Ok((Sum::of(values)?, Count::new(values.numel()))),
    value: |(sum, count)| sum.per(count),
}
