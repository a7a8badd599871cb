//! Tables of counts or sums.

use gradkiln_backend::ndarray::{Array2, Zip};
use gradkiln_backend::{Kind, Tensor};

use crate::numbers::{Numbers, Operands, Shape};
use crate::{Error, Result};

/// The most entries, which is 2 GiB of them. Rust aborts when an allocation fails.
const LIMIT: usize = 1 << 28;

/// The sum of the `weights` at each of the `indices`, which count row by row through `shape`.
pub(crate) fn histogram(indices: &Numbers, weights: &Numbers, shape: Shape) -> Result<Numbers> {
    match Operands::of([indices, weights])? {
        Operands::Arrays([indices, weights]) => {
            check_size(shape)?;
            let mut sums = vec![0.0; shape[0] * shape[1]];
            Zip::from(indices)
                .and(weights)
                .for_each(|&index, weight| sums[index as usize] += weight);
            Ok(Numbers::from_vec(shape, sums))
        }
        Operands::Tensors([indices, weights]) => {
            bincount(&indices, &weights, shape).map(Numbers::Tensor)
        }
    }
}

/// An empty table, to count in.
pub(crate) fn zeros(shape: Shape) -> Result<Array2<i64>> {
    check_size(shape)?;
    Ok(Array2::zeros(shape))
}

/// As [`histogram`], for tensors.
pub(crate) fn bincount(indices: &Tensor, weights: &Tensor, shape: Shape) -> Result<Tensor> {
    check_size(shape)?;
    let [rows, columns] = shape.map(|size| size as i64);
    // libtorch's `bincount` would synchronize with a GPU, to learn the size of its result.
    let sums = Tensor::f_zeros([rows * columns], (Kind::Double, indices.device()))?.f_index_add_(
        0,
        &indices.f_to_kind(Kind::Int64)?.f_reshape([-1])?,
        &weights.f_to_kind(Kind::Double)?.f_reshape([-1])?,
    )?;
    Ok(sums.f_reshape([rows, columns])?)
}

fn check_size([rows, columns]: Shape) -> Result<()> {
    if rows.saturating_mul(columns) > LIMIT {
        return Err(Error::BadInput(format!(
            "a table of {rows} × {columns} counts is too large: use fewer classes or bins"
        )));
    }
    Ok(())
}
