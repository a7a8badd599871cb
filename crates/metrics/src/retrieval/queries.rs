//! Gathering the documents of each query, in the order of their scores.

use gradkiln_backend::Tensor;

use crate::numbers::Numbers;
use crate::{Concat, Error, Result};

pub(super) type Documents<'a> = (&'a Tensor, &'a Tensor, &'a Tensor);

/// What a query without a relevant document scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum EmptyQuery {
    /// 0, as in torchmetrics.
    #[default]
    Zero,
    /// 1.
    One,
    /// It is left out.
    Skip,
    /// It is an error.
    Refuse,
}

#[derive(Clone, Copy)]
pub(super) struct Document {
    query: f64,
    pub(super) score: f64,
    pub(super) relevance: f64,
}

/// How many of `documents` are relevant.
pub(super) fn hits(documents: &[Document]) -> f64 {
    documents.iter().filter(|it| it.relevance > 0.0).count() as f64
}

pub(super) fn top(documents: &[Document], k: usize) -> &[Document] {
    &documents[..k.min(documents.len())]
}

pub(super) fn observe((scores, relevance, queries): Documents) -> Result<[Concat; 3]> {
    let (queries, _) = Numbers::columns((queries, scores), ["queries", "scores"])?;
    let (scores, relevance) = Numbers::columns((scores, relevance), ["scores", "relevances"])?;
    Ok([Concat::of_numbers(scores)?, Concat::of_numbers(relevance)?, Concat::of_numbers(queries)?])
}

/// The documents of each query, best first. Equal scores rank the least relevant first, so a
/// constant score earns nothing, and the order of the data does not matter.
pub(super) struct Queries(Vec<Document>);

impl Queries {
    pub(super) fn of([scores, relevance, queries]: &[Concat; 3]) -> Result<Self> {
        let all = scores.rows()?.into_iter().zip(relevance.rows()?).zip(queries.rows()?);
        let mut all = Vec::from_iter(all.map(|((score, relevance), query)| Document {
            query,
            score: score + 0.0,
            relevance,
        }));
        if let Some(Document { relevance, query, .. }) =
            all.iter().find(|it| it.relevance < 0.0 || (it.relevance + it.query).is_nan())
        {
            return Err(Error::BadInput(format!(
                "a relevance is {relevance} and its query {query}, but they must be numbers, and the first at least 0"
            )));
        }
        all.sort_unstable_by(|a, b| {
            a.query
                .total_cmp(&b.query)
                .then(b.score.total_cmp(&a.score))
                .then(a.relevance.total_cmp(&b.relevance))
        });
        Ok(Self(all))
    }

    pub(super) fn each(&self) -> impl Iterator<Item = &[Document]> {
        self.0.chunk_by(|a, b| a.query == b.query)
    }

    /// `score` is `None` for a query that has nothing to find.
    pub(super) fn mean(
        &self,
        empty: EmptyQuery,
        score: impl Fn(&[Document]) -> Option<f64>,
    ) -> Result<f64> {
        let mut scores = Vec::new();
        for documents in self.each() {
            scores.extend(match (score(documents), empty) {
                _ if documents.iter().any(|it| it.score.is_nan()) => Some(f64::NAN),
                (None, EmptyQuery::Zero) => Some(0.0),
                (None, EmptyQuery::One) => Some(1.0),
                (None, EmptyQuery::Refuse) => {
                    return Err(Error::BadInput(format!(
                        "query {} has nothing to find",
                        documents[0].query
                    )));
                }
                (score, _) => score,
            });
        }
        if scores.is_empty() {
            Err(Error::NoData)
        } else {
            Ok(scores.iter().sum::<f64>() / scores.len() as f64)
        }
    }
}
