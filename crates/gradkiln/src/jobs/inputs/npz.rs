//! What pictures and plain arrays share when they come in an NPZ file.

use gradkiln_backend::Tensor;
use gradkiln_data::npz::{Npz, Target};

use crate::jobs::Signature;
use crate::{Error, Result};

/// Labels, or standardised values.
pub(super) fn targets(y: &Target, signature: &Signature) -> Result<Tensor> {
    let Some(scale) = &signature.head.target_scaling else {
        return Ok(Tensor::f_from_slice(&y.labels(&signature.head.classes)?)?);
    };
    let scaled = y.values().iter().map(|&value| scale.apply(value) as f32);
    Ok(Tensor::f_from_slice(&Vec::from_iter(scaled))?.f_unsqueeze(1)?)
}

/// The `x` of the file at `path`, if it has the shape that the model reads.
pub(super) fn inputs(path: &str, file: &Npz, signature: &Signature) -> Result<Tensor> {
    let x = file.channels_first()?;
    let (found, expected) = (&x.size()[1..], &signature.input);
    if found == expected {
        return Ok(x);
    }
    let reason =
        format!("its examples have the shape {found:?}, and the model's have {expected:?}");
    Err(Error::bad_file(path.as_ref(), reason))
}
