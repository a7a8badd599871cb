//! Exact metrics for tensors and arrays.

mod aggregates;
mod classification;
mod error;
mod matrix;
mod metric;
mod running;
mod statistics;
mod value;

pub use aggregates::{Maximum, Mean, Minimum, Total, WeightedMean};
pub use classification::{Accuracy, Average, PerClass, Predictions, Problem};
pub use error::{Error, Result};
pub use metric::Metric;
pub use running::Running;
pub use statistics::{Concat, Count, Max, Min, Moments, Packed, Statistic, Sum};
pub use value::Value;
