//! Reads predictions and targets, and their moments.

use gradkiln_backend::Tensor;

use crate::matrix::Matrix;
use crate::{Error, Moments, Result};

/// Every element of the predictions and of the targets. Their shapes must be equal, since
/// broadcasting `[N, 1]` against `[N]` would silently compare every pair.
pub(super) fn elements(input: (&Tensor, &Tensor)) -> Result<(Matrix, Matrix)> {
    Matrix::columns(input, ["predictions", "targets"])
}

/// As [`elements`], for metrics that would be wrong if several outputs were pooled.
pub(super) fn single_output(input: (&Tensor, &Tensor)) -> Result<(Matrix, Matrix)> {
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
