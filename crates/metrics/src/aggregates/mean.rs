use gradkiln_backend::Tensor;

use crate::metric::scalar_metric;
use crate::{Count, Sum};

scalar_metric! {
    /// The mean of all the elements of every batch.
    Mean, "mean", &'a Tensor => (Sum, Count),
    observe: |values| Sum::with_count(values),
    value: |(sum, count)| sum.per(count),
}
