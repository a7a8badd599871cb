use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Kind, Tensor};

use crate::metric::{Pair, scalar_metric};
use crate::numbers::sizes;
use crate::{Concat, Error, to_tensor};

/// The distances that exist at one time.
const BLOCK: i64 = 1 << 22;

scalar_metric! {
    /// Metric learning's recall@k of `(embeddings, labels)`: the fraction of examples that have one of
    /// their class among their `k` nearest others, by Euclidean distance. A tie counts against it.
    RecallAtK(k: usize), "recall_at_k", Pair<'a> => [Concat; 2],
    observe: |(embeddings, labels)| match (&sizes(embeddings, "embeddings")?[..], &sizes(labels, "labels")?[..]) {
        ([rows, _], [count]) if rows == count => Ok([Concat::of(embeddings)?, Concat::of(labels)?]),
        (first, second) => Err(Error::BadInput(format!(
            "the embeddings have shape {first:?} and the labels {second:?}, but they must be [N, D] and [N]"
        ))),
    },
    value: |[embeddings, labels]| {
        let (points, labels) = (to_tensor(&embeddings.rows()?)?, to_tensor(&labels.rows()?)?);
        let count = points.size()[0];
        if count == 0 {
            return Err(Error::NoData);
        }
        let found_from = |first: i64| {
            let own = |all: &Tensor| all.slice(0, first, first + BLOCK / count + 1, 1);
            let (distances, is_same) = (Tensor::cdist(&own(&points), &points, 2.0, 2), own(&labels).eq_tensor(&labels.tr()));
            drop(distances.diagonal(first, 0, 1).fill_(f64::INFINITY));
            let nearest = distances.masked_fill(&is_same.logical_not(), f64::INFINITY).amin(1, true);
            let ahead = distances.le_tensor(&nearest).logical_and(&is_same.logical_not()).sum_dim_intlist(1, true, None);
            ahead.lt(k as i64).logical_and(&nearest.isfinite()).sum(Kind::Double).double_value(&[])
        };
        let found: f64 = catch_panic(|| (0..count).step_by((BLOCK / count + 1) as usize).map(found_from).sum())?;
        Ok(if bool::try_from(points.f_isfinite()?.f_all()?)? { found / count as f64 } else { f64::NAN })
    },
}
