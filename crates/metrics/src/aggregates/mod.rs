//! Metrics of plain values, such as losses.

mod maximum;
mod mean;
mod minimum;
mod total;
mod weighted_mean;

pub use maximum::Maximum;
pub use mean::Mean;
pub use minimum::Minimum;
pub use total::Total;
pub use weighted_mean::WeightedMean;
