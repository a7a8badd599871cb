//! How a column of numbers, from a table or an array, is brought to a range that a network can learn from.

mod compression;
mod missing_codes;
mod scale;

pub use compression::Compression;
pub use missing_codes::missing_codes;
pub use scale::Scale;
pub(crate) use scale::is_constant;
