//! Metrics of rankings. Most take `(scores, relevance, queries)`, three tensors of one shape, and
//! give the mean over the queries. They keep every value.

mod curve;
mod neighbours;
mod queries;
mod scores;

pub use curve::{RetrievalCurve, RetrievalRecallAtPrecision};
pub use neighbours::RecallAtK;
pub use queries::EmptyQuery;
pub use scores::{
    RetrievalAuroc, RetrievalFallOut, RetrievalHitRate, RetrievalMap, RetrievalMrr, RetrievalNdcg,
    RetrievalPrecision, RetrievalRPrecision, RetrievalRecall,
};
