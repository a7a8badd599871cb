use gradkiln_backend::Tensor;

use crate::metric::scalar_metric;
use crate::{Count, Max};

scalar_metric! {
    /// The largest element of any batch.
    Maximum, "maximum", &'a Tensor => (Max, Count),
    observe: |values| Ok((Max::of(values)?, Count::new(values.numel()))),
    value: |(max, count)| count.require_data().and_then(|()| max.get()),
}
