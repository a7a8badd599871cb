use crate::metric::{Pair, scalar_metric};
use crate::{Concat, Error, Spearman};

scalar_metric! {
    /// Kendall's τ-b of one output with its targets. It keeps every value, and is NaN if either side is constant.
    Kendall, "kendall", Pair<'a> => [Concat; 2],
    observe: |input| Spearman.observe(input),
    value: |[predictions, targets]| {
        // Adding 0 makes −0 and 0 one value.
        let mut pairs = Vec::from_iter(predictions.rows()?.into_iter().zip(targets.rows()?).map(|(x, y)| (x + 0.0, y + 0.0)));
        if pairs.is_empty() || pairs.iter().any(|(x, y)| x.is_nan() || y.is_nan()) {
            return if pairs.is_empty() { Err(Error::NoData) } else { Ok(f64::NAN) };
        }
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (all, in_first, in_both) = (ties(&pairs, |_, _| true), ties(&pairs, |a, b| a.0 == b.0), ties(&pairs, |a, b| a == b));
        let discordant = sort_by_second(&mut pairs);
        let in_second = ties(&pairs, |a, b| a.1 == b.1);
        Ok((all - in_first - in_second + in_both - 2.0 * discordant) / ((all - in_first) * (all - in_second)).sqrt())
    },
}

type Point = (f64, f64);

/// The pairs within runs of equal neighbours.
fn ties(points: &[Point], are_equal: fn(&Point, &Point) -> bool) -> f64 {
    points.chunk_by(are_equal).map(|run| run.len() as f64 * (run.len() - 1) as f64 / 2.0).sum()
}

/// Returns the number of pairs that were out of order.
fn sort_by_second(points: &mut [Point]) -> f64 {
    if points.len() < 2 {
        return 0.0;
    }
    let (left, right) = points.split_at_mut(points.len() / 2);
    let within = sort_by_second(left) + sort_by_second(right);
    let across: usize =
        right.iter().map(|it| left.len() - left.partition_point(|other| other.1 <= it.1)).sum();
    points.sort_by(|a, b| a.1.total_cmp(&b.1));
    within + across as f64
}
