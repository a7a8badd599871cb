use gradkiln_backend::Tensor;

use super::pair;
use crate::metric::{Pair, scalar_metric};
use crate::{Concat, Pearson, Result};

scalar_metric! {
    /// Spearman's correlation of one output with its targets: [`Pearson`]'s, of their ranks.
    ///
    /// Ties share their mean rank. It keeps every value, and is NaN if either side is constant.
    Spearman, "spearman", Pair<'a> => [Concat; 2],
    observe: |input| {
        let (predictions, targets) = pair::single_output(input)?;
        Ok([Concat::of_numbers(predictions)?, Concat::of_numbers(targets)?])
    },
    value: |[predictions, targets]| {
        Pearson.value(&Pearson.observe((&ranks(predictions)?, &ranks(targets)?))?)
    },
}

/// The rank of each value. A NaN has none.
fn ranks(values: &Concat) -> Result<Tensor> {
    let (values, _) = values.rows()?.into_raw_vec_and_offset();
    let mut order: Vec<usize> = (0..values.len()).filter(|&at| !values[at].is_nan()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![f64::NAN; values.len()];
    let mut below = 0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        for &at in tied {
            ranks[at] = below as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        below += tied.len();
    }
    Ok(Tensor::f_from_slice(&ranks)?)
}
