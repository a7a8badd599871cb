use gradkiln_backend::Tensor;

use super::pair;
use crate::{Concat, Metric, Pearson, Result};

/// Spearman's correlation of one output with its targets: [`Pearson`]'s, of their ranks.
///
/// Ties share their mean rank. It keeps every value, and is NaN if either side is constant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spearman;

impl Metric for Spearman {
    const KEY: &str = "spearman";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = [Concat; 2];
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        let (predictions, targets) = pair::single_output(input)?;
        Ok([Concat::of_numbers(predictions)?, Concat::of_numbers(targets)?])
    }

    fn value(&self, [predictions, targets]: &Self::State) -> Result<f64> {
        let ranked = |values: &Concat| -> Result<Tensor> {
            Ok(Tensor::f_from_slice(&ranks(&values.rows()?.into_raw_vec_and_offset().0))?)
        };
        Pearson.value(&Pearson.observe((&ranked(predictions)?, &ranked(targets)?))?)
    }
}

/// The rank of each value. A NaN has none.
fn ranks(values: &[f64]) -> Vec<f64> {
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
    ranks
}
