use gradkiln_backend::Tensor;

use crate::numbers::Numbers;
use crate::{Error, Metric, Result, Sum};

/// The mean of `(values, weights)`, two tensors of one shape.
///
/// A value of weight 0 is left out, even if it is NaN. Weights that sum to 0 are no data.
#[derive(Clone, Copy, Debug, Default)]
pub struct WeightedMean;

impl Metric for WeightedMean {
    const KEY: &str = "weighted_mean";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = [Sum; 2];
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        let (values, weights) = Numbers::columns(input, ["values", "weights"])?;
        let weighted =
            values.zip_map(&weights, |a, b| a * b, Tensor::f_mul)?.masked(&weights, 0.0)?;
        Ok([Sum(weighted.sum()?), Sum(weights.sum()?)])
    }

    fn value(&self, [weighted, weight]: &Self::State) -> Result<f64> {
        let weight = weight.get()?;
        if weight == 0.0 { Err(Error::NoData) } else { Ok(weighted.get()? / weight) }
    }
}
