//! Metrics of language models, from scores `[.., V]` for each token against the tokens `[..]`.

mod bits_per_byte;
mod perplexity;
mod surprise;

pub use bits_per_byte::BitsPerByte;
pub use perplexity::Perplexity;
