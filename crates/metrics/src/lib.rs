//! Exact metrics for tensors and arrays: however the data is cut into batches or spread over
//! processes, the value is that of the whole.
//!
//! A [`Metric`] is a stateless definition, whose state is built from mergeable [`Statistic`]s.
//! [`Running`] holds that state, and a [`Collection`] makes one metric of several.
//!
//! ```
//! use gradkiln_metrics::tch::Tensor;
//! use gradkiln_metrics::{Accuracy, Running};
//!
//! let logits = Tensor::from_slice2(&[[2.0, -1.0], [0.5, 0.0], [0.0, 3.0]]);
//! let mut accuracy = Running::new(Accuracy::default());
//!
//! assert_eq!(accuracy.forward((&logits, &Tensor::from_slice(&[0, 0, 1])))?, 1.0);
//! assert_eq!(accuracy.forward((&logits, &Tensor::from_slice(&[1, 1, 0])))?, 0.0);
//! assert_eq!(accuracy.compute()?, 0.5);
//! # Ok::<(), gradkiln_metrics::Error>(())
//! ```

mod aggregates;
mod classification;
mod collection;
mod error;
mod histogram;
mod metric;
mod numbers;
mod outputs;
mod regression;
mod retrieval;
mod running;
mod sequences;
mod statistics;
mod value;
mod weighted;

pub use aggregates::{Maximum, Mean, Minimum, Total, WeightedMean};
pub use classification::{
    Accuracy, Auroc, Average, AveragePrecision, CalibrationError, CohenKappa, ConfusionMatrix,
    CoverageError, Curves, Eer, ExactMatch, F1, FBeta, Fairness, GroupRates, HammingDistance,
    HingeLoss, Jaccard, LogAuc, Matthews, NegativePredictiveValue, Norm, OperatingPoint, PerClass,
    Precision, PrecisionAtRecall, PredictionKind, Problem, RankingAveragePrecision, RankingLoss,
    Recall, RecallAtPrecision, SensitivityAtSpecificity, Specificity, SpecificityAtSensitivity,
    StatScores, TopKAccuracy, WeightedKappa,
};
pub use collection::Collection;
pub use error::{Error, Result};
pub use gradkiln_backend::{self as backend, State, ndarray, tch};
pub use metric::Metric;
pub use outputs::{MeanOverOutputs, PerOutput};
pub use regression::{
    Concordance, CosineSimilarity, CriticalSuccessIndex, Crps, ExplainedVariance, JensenShannon,
    Kendall, KlDivergence, LogCosh, Mae, Mape, Minkowski, Mse, Msle, Normalization, Nrmse, Pearson,
    R2, Rmse, Rse, Smape, Spearman, TweedieDeviance, Wmape,
};
pub use retrieval::{
    EmptyQuery, RecallAtK, RetrievalAuroc, RetrievalCurve, RetrievalFallOut, RetrievalHitRate,
    RetrievalMap, RetrievalMrr, RetrievalNdcg, RetrievalPrecision, RetrievalRPrecision,
    RetrievalRecall, RetrievalRecallAtPrecision,
};
pub use running::{Running, to_tensor};
pub use sequences::{BitsPerByte, Perplexity};
pub use statistics::{Concat, Count, Max, Min, Moments, Packed, Statistic, Sum};
pub use value::Value;
pub use weighted::{Weigh, Weighted};
