use crate::metric::{Pair, scalar_metric};
use crate::numbers::Numbers;
use crate::{Error, Sum};

scalar_metric! {
    /// The mean of `(values, weights)`, two tensors of one shape.
    ///
    /// A value of weight 0 is left out, even if it is NaN. Weights that sum to 0 are no data.
    WeightedMean, "weighted_mean", Pair<'a> => [Sum; 2],
    observe: |input| {
        let (values, weights) = Numbers::columns(input, ["values", "weights"])?;
        let weighted = values.zip_map(
            &weights,
            |value, weight| if weight == 0.0 { 0.0 } else { value * weight },
            |values, weights| values.f_mul(weights)?.f_masked_fill(&weights.f_logical_not()?, 0.0),
        )?;
        Ok([Sum(weighted.sum()?), Sum(weights.sum()?)])
    },
    value: |[weighted, weight]| {
        let weight = weight.get()?;
        if weight == 0.0 { Err(Error::NoData) } else { Ok(weighted.get()? / weight) }
    },
}
