use crate::metric::{Pair, scalar_metric};
use crate::{Moments, R2};

scalar_metric! {
    /// The relative squared error of one output: 1 − [`R2`].
    Rse, "rse", Pair<'a> => Moments,
    observe: |input| R2.observe(input),
    value: |moments| Ok(1.0 - R2.value(moments)?),
    sharing_key: R2.sharing_key(),
}
