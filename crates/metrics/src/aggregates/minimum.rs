use gradkiln_backend::Tensor;

use crate::metric::scalar_metric;
use crate::{Count, Min};

scalar_metric! {
    /// The smallest element of any batch.
    Minimum, "minimum", &'a Tensor => (Min, Count),
    observe: |values| Ok((Min::of(values)?, Count::new(values.numel()))),
    value: |(min, count)| count.require_data().and_then(|()| min.get()),
}
