//! Reads predictions and targets, and their moments.

use gradkiln_backend::Tensor;

use crate::numbers::{Numbers, TensorResult, sizes};
use crate::{Count, Error, Moments, Result, Sum};

/// Every element of the predictions and of the targets. Their shapes must be equal, since
/// broadcasting `[N, 1]` against `[N]` would silently compare every pair.
fn elements(input: (&Tensor, &Tensor)) -> Result<(Numbers, Numbers)> {
    Numbers::columns(input, ["predictions", "targets"])
}

/// The sum of an `error` of each prediction and its target, and how many there are.
pub(super) fn sum_errors(
    input: (&Tensor, &Tensor),
    error: impl Fn(f64, f64) -> f64,
    tensor_error: impl FnOnce(&Tensor, &Tensor) -> TensorResult,
) -> Result<(Sum, Count)> {
    let (predictions, targets) = elements(input)?;
    let errors = predictions.zip_map(&targets, error, tensor_error)?;
    Ok((Sum(errors.sum()?), Count::new(errors.len())))
}

/// As [`elements`], for metrics that would be wrong if several outputs were pooled.
pub(super) fn single_output(input: (&Tensor, &Tensor)) -> Result<(Numbers, Numbers)> {
    let pair = elements(input)?;
    match input.1.size()[..] {
        [] | [_] | [.., 1] => Ok(pair),
        ref shape => Err(Error::BadInput(format!(
            "the targets have shape {shape:?}, but must be one output: select or flatten them"
        ))),
    }
}

/// The means and covariances of two variables.
pub(super) fn bivariate(moments: &Moments) -> Result<([f64; 2], [[f64; 2]; 2])> {
    let (means, covariances) = (moments.means()?, moments.covariances()?);
    let means = means.try_into().map_err(|_| Error::BadState("it is not of 2 variables".into()))?;
    Ok((means, [0, 1].map(|row| [0, 1].map(|column| covariances[[row, column]]))))
}

pub(super) fn check_shapes((predictions, targets): (&Tensor, &Tensor)) -> Result<()> {
    match (sizes(predictions, "predictions")?, sizes(targets, "targets")?) {
        (first, second) if first == second => Ok(()),
        (first, second) => Err(Error::BadInput(format!(
            "the predictions have shape {first:?} and the targets {second:?}, but the two must be equal"
        ))),
    }
}
