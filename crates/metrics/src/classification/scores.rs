//! Functions of scores that have a row for each example and a column for each class.

use gradkiln_backend::ndarray::ArrayView1;
use gradkiln_backend::{Kind, Tensor};

use crate::Result;
use crate::numbers::{Numbers, Operands, TensorResult};

/// Each row's largest score and its first column. A row with a NaN has NaN as its largest.
pub(super) fn max_and_argmax(scores: &Numbers) -> Result<(Numbers, Numbers)> {
    let shape = [scores.shape()[0], 1];
    match scores {
        Numbers::Array(scores) => {
            let (largest, columns) = scores.outer_iter().map(first_max).unzip();
            Ok((Numbers::from_vec(shape, largest), Numbers::from_vec(shape, columns)))
        }
        Numbers::Tensor(scores) => {
            let (largest, columns) = scores.f_max_dim(1, true)?;
            Ok((Numbers::read(&largest, shape)?, Numbers::read(&columns, shape)?))
        }
    }
}

#[inline]
fn first_max(row: ArrayView1<f64>) -> (f64, f64) {
    // Selects rather than branches, since which class leads is hard to predict.
    let (mut max, mut column, mut has_nan) = (f64::NEG_INFINITY, 0, false);
    for (index, &score) in row.to_slice().expect("arrays are row-major").iter().enumerate() {
        column = std::hint::select_unpredictable(score > max, index, column);
        max = if score > max { score } else { max };
        has_nan |= score.is_nan();
    }
    (if has_nan { f64::NAN } else { max }, column as f64)
}

pub(crate) fn log_softmax(logits: Numbers) -> Result<Numbers> {
    match logits {
        Numbers::Array(mut logits) => {
            for mut row in logits.outer_iter_mut() {
                let (max, _) = first_max(row.view());
                let log_sum = row.iter().map(|logit| (logit - max).exp()).sum::<f64>().ln();
                row.mapv_inplace(|logit| logit - max - log_sum);
            }
            Ok(Numbers::Array(logits))
        }
        Numbers::Tensor(logits) => Ok(Numbers::Tensor(logits.f_log_softmax(1, Kind::Double)?)),
    }
}

/// From each row, the score of the class that `classes` gives for it.
pub(crate) fn gather(scores: &Numbers, classes: &Numbers) -> Result<Numbers> {
    match Operands::of([scores, classes])? {
        Operands::Arrays([scores, indices]) => {
            let picked = indices.iter().enumerate().map(|(row, &it)| scores[[row, it as usize]]);
            Ok(Numbers::from_vec(classes.shape(), picked.collect()))
        }
        Operands::Tensors([scores, indices]) => {
            let picked = scores.f_gather(1, &indices.f_to_kind(Kind::Int64)?, false)?;
            Numbers::read(&picked, classes.shape())
        }
    }
}

/// Each element times `scale`, rounded down and clamped to `0..len`: a safe index.
pub(super) fn to_indices(values: &Numbers, scale: f64, len: usize) -> Result<Numbers> {
    let last = len.saturating_sub(1);
    values.map(
        |value| ((value * scale) as usize).min(last) as f64,
        |values| {
            let scaled =
                if scale == 1.0 { values.shallow_clone() } else { values.f_mul_scalar(scale)? };
            scaled.f_nan_to_num(0.0, None, None)?.f_clamp(0.0, last as f64)?.f_floor()
        },
    )
}

/// The index of each column of `scores`.
pub(super) fn class_indices(scores: &Tensor) -> TensorResult {
    Tensor::f_arange(scores.size2()?.1, (Kind::Double, scores.device()))
}
