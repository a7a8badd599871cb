use super::queries::{Documents, Queries, hits, observe};
use crate::metric::scalar_metric;
use crate::{Concat, Error};

scalar_metric! {
    /// The mean precision and the mean recall among the best `k` documents, for each `k` up to this one.
    RetrievalCurve(max_k: usize), "retrieval_curve", Documents<'a> => [Concat; 3] => Vec<Vec<f64>>,
    observe: |input| observe(input),
    value: |state| {
        let queries = Queries::of(state)?;
        let (count, mut curve) = (queries.each().count() as f64, vec![vec![0.0; 2]; max_k]);
        for documents in queries.each() {
            let has_nan = documents.iter().any(|it| it.score.is_nan());
            let (mut found, relevant) = (if has_nan { f64::NAN } else { 0.0 }, hits(documents).max(1.0));
            for (index, point) in curve.iter_mut().enumerate() {
                found += documents.get(index..=index).map_or(0.0, hits);
                point[0] += found / (index + 1) as f64 / count;
                point[1] += found / relevant / count;
            }
        }
        if count == 0.0 { Err(Error::NoData) } else { Ok(curve) }
    },
}

scalar_metric! {
    /// The best recall on the [`RetrievalCurve`] at this precision or more.
    RetrievalRecallAtPrecision(least: f64, max_k: usize), "retrieval_recall_at_precision", Documents<'a> => [Concat; 3],
    observe: |input| observe(input),
    value: |state| {
        let curve = RetrievalCurve::new(max_k).value(state)?;
        Ok(curve.iter().rfind(|point| point[0] >= least || point[0].is_nan()).map_or(0.0, |point| point[1]))
    },
}
