use std::f64::consts::LN_2;
use std::sync::Arc;

use gradkiln_backend::Tensor;

use super::log_likelihood::{LogLikelihood, LogLikelihoodState};
use crate::{Error, Metric, Problem, Result};

/// The cross-entropy in bits for each byte of text, which compares models across tokenizers.
///
/// `BitsPerByte::default()` takes logits `[.., V]` against tokens `[..]` of one byte each.
#[derive(Clone, Debug, Default)]
pub struct BitsPerByte {
    observer: LogLikelihood,
    token_bytes: Option<Arc<[u32]>>,
}

impl BitsPerByte {
    /// Bits per byte in `problem`, which is multi-class over the vocabulary and may ignore padding.
    pub fn new(problem: Problem) -> Self {
        Self { observer: LogLikelihood(problem), token_bytes: None }
    }

    /// Gives the length in bytes of each token of the vocabulary. The default is 1 for all.
    #[must_use]
    pub fn token_bytes(mut self, lengths: impl Into<Arc<[u32]>>) -> Self {
        self.token_bytes = Some(lengths.into());
        self
    }

    fn bytes(&self, tokens: &[[i64; 1]]) -> Result<i64> {
        let counts = tokens.as_flattened().iter();
        match &self.token_bytes {
            None => Ok(counts.sum()),
            Some(lengths) if lengths.len() == tokens.len() => {
                Ok(counts.zip(lengths.iter()).map(|(count, &len)| count * i64::from(len)).sum())
            }
            Some(lengths) => Err(Error::Setting(format!(
                "`token_bytes` has {} lengths, but the vocabulary has {} tokens",
                lengths.len(),
                tokens.len()
            ))),
        }
    }
}

impl Metric for BitsPerByte {
    const KEY: &str = "bits_per_byte";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = LogLikelihoodState;
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        self.observer.observe(input)
    }

    fn value(&self, state @ (_, tokens, _): &Self::State) -> Result<f64> {
        let bits = self.observer.total_nll(state)? / LN_2;
        match self.bytes(&tokens.rows()?)? {
            0 => Err(Error::NoData),
            bytes => Ok(bits / bytes as f64),
        }
    }

    fn sharing_key(&self) -> Option<String> {
        Some(format!("{:?}", self.observer))
    }
}
