//! The metrics that give each query one score.

use super::queries::{Document, Documents, EmptyQuery, Queries, hits, observe, top};
use crate::{Concat, Error, Metric, Result};

/// `$score` sees a query's documents, and `k`. It is used if `$has_any` holds, or else if one is relevant.
macro_rules! retrieval_metric {
    ($(#[$doc:meta])* $metric:ident, $key:literal, |$all:ident, $k:ident| $score:expr $(, if $has_any:expr)?) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $metric {
            top_k: Option<usize>,
            empty: EmptyQuery,
        }

        impl $metric {
            /// Looks only at the best `k` documents of each query. By default it looks at all.
            #[must_use]
            pub fn top_k(self, k: usize) -> Self {
                Self { top_k: Some(k), ..self }
            }

            /// What a query with nothing to find scores.
            #[must_use]
            pub fn empty_queries(self, empty: EmptyQuery) -> Self {
                Self { empty, ..self }
            }
        }

        impl Metric for $metric {
            const KEY: &str = $key;
            type Input<'a> = Documents<'a>;
            type State = [Concat; 3];
            type Value = f64;

            fn observe(&self, input: Documents) -> Result<Self::State> {
                if self.top_k == Some(0) { Err(Error::Setting("`top_k` is 0".into())) } else { observe(input) }
            }

            fn value(&self, state: &Self::State) -> Result<f64> {
                Queries::of(state)?.mean(self.empty, |$all| {
                    let $k = self.top_k.unwrap_or($all.len());
                    [$($has_any,)? hits($all) > 0.0][0].then(|| $score)
                })
            }

            fn sharing_key(&self) -> Option<String> {
                Some("documents".into())
            }
        }
    };
}

retrieval_metric! {
    /// The relevant documents among the best `k`, over `k`.
    RetrievalPrecision, "retrieval_precision", |all, k| hits(top(all, k)) / k as f64
}

retrieval_metric! {
    /// The fraction of the relevant documents that is among the best `k`.
    RetrievalRecall, "retrieval_recall", |all, k| hits(top(all, k)) / hits(all)
}

retrieval_metric! {
    /// The precision among as many of the best as there are relevant documents.
    RetrievalRPrecision, "retrieval_r_precision", |all, k| hits(top(all, k.min(hits(all) as usize))) / hits(all)
}

retrieval_metric! {
    /// Whether one of the best `k` is relevant.
    RetrievalHitRate, "retrieval_hit_rate", |all, k| hits(top(all, k)).min(1.0)
}

retrieval_metric! {
    /// The fraction of the irrelevant documents that is among the best `k`. A query is empty if it has none.
    RetrievalFallOut, "retrieval_fall_out", |all, k| misses(top(all, k)) / misses(all), if misses(all) > 0.0
}

retrieval_metric! {
    /// The reciprocal of the rank of the first relevant document.
    RetrievalMrr, "retrieval_mrr", |all, k| relevant_ranks(top(all, k)).next().map_or(0.0, f64::recip)
}

retrieval_metric! {
    /// The mean of the precision at each relevant document among the best `k`.
    RetrievalMap, "retrieval_map", |all, k| {
        relevant_ranks(top(all, k)).zip(1..).map(|(rank, found)| f64::from(found) / rank).sum::<f64>() / hits(top(all, k)).max(1.0)
    }
}

retrieval_metric! {
    /// The chance that a relevant document among the best `k` outscores another there, or 0 if there is no such pair.
    RetrievalAuroc, "retrieval_auroc", |all, k| {
        let (mut found, mut won) = (0.0, 0.0);
        for tied in top(all, k).chunk_by(|a, b| a.score == b.score) {
            (won, found) = (won + misses(tied) * (found + hits(tied) / 2.0), found + hits(tied));
        }
        won / (found * misses(top(all, k))).max(1.0)
    }
}

retrieval_metric! {
    /// The normalised discounted cumulative gain. A relevance may be any grade, and equal scores share their mean.
    RetrievalNdcg, "retrieval_ndcg", |all, k| {
        let mean = |tied: &[Document]| tied.iter().map(|it| it.relevance).sum::<f64>() / tied.len() as f64;
        let shared = all.chunk_by(|a, b| a.score == b.score).flat_map(|tied| vec![mean(tied); tied.len()]);
        let mut ideal = Vec::from_iter(all.iter().map(|it| it.relevance));
        ideal.sort_unstable_by(|a, b| b.total_cmp(a));
        gain(shared.take(k)) / gain(ideal.into_iter().take(k))
    }
}

fn misses(documents: &[Document]) -> f64 {
    documents.len() as f64 - hits(documents)
}

/// From 1.
fn relevant_ranks(documents: &[Document]) -> impl Iterator<Item = f64> {
    documents.iter().zip(1..).filter(|(it, _)| it.relevance > 0.0).map(|(_, rank)| f64::from(rank))
}

fn gain(relevances: impl Iterator<Item = f64>) -> f64 {
    relevances.zip(2..).map(|(relevance, rank)| relevance / f64::from(rank).log2()).sum()
}
