//! Metrics of classifiers.

mod accuracy;
mod average;
mod batch;
mod class_wise;
mod faults;
mod outcomes;
mod problem;

pub use accuracy::Accuracy;
pub use average::Average;
pub use class_wise::PerClass;
pub use problem::{Predictions, Problem};
