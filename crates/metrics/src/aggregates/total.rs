use gradkiln_backend::Tensor;

use crate::metric::scalar_metric;
use crate::{Count, Sum};

scalar_metric! {
    /// The sum of all the elements of every batch.
    Total, "total", &'a Tensor => (Sum, Count),
    observe: |values| Sum::with_count(values),
    value: |(sum, count)| count.require_data().and_then(|()| sum.get()),
}
