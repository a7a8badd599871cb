use gradkiln_backend::{Kind, Tensor};

use super::terms::terms;
use crate::metric::{Pair, scalar_metric};
use crate::{Count, Sum};

scalar_metric! {
    /// The continuous ranked probability score of an ensemble's predictions `[.., M]` for targets `[..]`.
    Crps, "crps", Pair<'a> => (Sum, Count),
    observe: |(members, targets)| {
        let repeated = Tensor::f_stack(&vec![targets; members.size().pop().unwrap_or(1) as usize], -1)?;
        Sum::with_count(&terms((members, &repeated), |members, target| {
            // Sorted, the mean distance of all pairs is a weighted sum.
            let count = members.size()[members.dim() - 1];
            let ranks = Tensor::arange(count, (Kind::Double, members.device())) * 2 + (1 - count);
            ((members - target).abs() - members.sort(-1, false).0 * ranks / count).mean_dim(-1, false, None)
        })?)
    },
    value: |(sum, count)| sum.per(count),
}
