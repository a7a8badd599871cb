//! Metrics of language models, from scores `[.., V]` for each token against the tokens `[..]`.

mod bits_per_byte;
mod log_likelihood;
mod perplexity;

pub use bits_per_byte::BitsPerByte;
pub use perplexity::Perplexity;
