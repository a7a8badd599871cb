//! Metrics of classifiers, and the shared layers that they are built from.
//!
//! A [`Problem`] says how inputs become a [`Batch`]. An observer (`outcomes` or `ranking`) reduces
//! that to a state and then to statistics for each class, which a metric scores and averages.

mod accuracy;
mod agreement;
mod auroc;
mod average;
mod average_precision;
mod batch;
mod calibration_error;
mod class_wise;
mod cohen_kappa;
mod confusion_matrix;
mod curve;
mod examples;
mod f1;
mod f_beta;
mod fairness;
mod hamming_distance;
mod invalid_inputs;
mod jaccard;
mod matthews;
mod negative_predictive_value;
mod operating_points;
mod outcomes;
mod precision;
mod problem;
mod ranking;
mod recall;
pub(crate) mod scores;
mod specificity;
mod stat_scores;
mod top_k_accuracy;
mod weighted_kappa;

pub use accuracy::Accuracy;
pub use auroc::Auroc;
pub use average::Average;
pub use average_precision::AveragePrecision;
pub(crate) use batch::Batch;
pub use calibration_error::{CalibrationError, Norm};
pub use class_wise::PerClass;
pub use cohen_kappa::CohenKappa;
pub use confusion_matrix::ConfusionMatrix;
pub use examples::{CoverageError, ExactMatch, HingeLoss, RankingAveragePrecision, RankingLoss};
pub use f_beta::FBeta;
pub use f1::F1;
pub use fairness::{Fairness, GroupRates};
pub use hamming_distance::HammingDistance;
pub(crate) use invalid_inputs::{InvalidInputs, Predictions};
pub use jaccard::Jaccard;
pub use matthews::Matthews;
pub use negative_predictive_value::NegativePredictiveValue;
pub use operating_points::{
    Curves, Eer, LogAuc, OperatingPoint, PrecisionAtRecall, RecallAtPrecision,
    SensitivityAtSpecificity, SpecificityAtSensitivity,
};
pub use precision::Precision;
pub use problem::{PredictionKind, Problem};
pub use recall::Recall;
pub use specificity::Specificity;
pub use stat_scores::StatScores;
pub use top_k_accuracy::TopKAccuracy;
pub use weighted_kappa::WeightedKappa;
