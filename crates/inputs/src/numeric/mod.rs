//! Standardising a column of numbers, from a table or an array.

mod compression;
mod missing_codes;
mod scale;
mod statistics;

pub use compression::Compression;
pub use missing_codes::missing_codes;
pub use scale::Scale;
pub(crate) use statistics::{correlation, distinct, is_constant, min_and_max};
