use gradkiln_backend::Tensor;

use super::log_likelihood::{LogLikelihood, LogLikelihoodState};
use crate::{Metric, Problem, Result};

/// The exponential of the mean cross-entropy over all tokens.
///
/// `Perplexity::default()` takes logits `[.., V]` against tokens `[..]`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Perplexity {
    observer: LogLikelihood,
}

impl Perplexity {
    /// Perplexity in `problem`, which is multi-class over the vocabulary and may ignore padding.
    pub fn new(problem: Problem) -> Self {
        Self { observer: LogLikelihood(problem) }
    }
}

impl Metric for Perplexity {
    const KEY: &str = "perplexity";
    type Input<'a> = (&'a Tensor, &'a Tensor);
    type State = LogLikelihoodState;
    type Value = f64;

    fn observe(&self, input: Self::Input<'_>) -> Result<Self::State> {
        self.observer.observe(input)
    }

    fn value(&self, state @ (_, tokens, _): &Self::State) -> Result<f64> {
        Ok((self.observer.total_nll(state)? / tokens.get()? as f64).exp())
    }

    fn sharing_key(&self) -> Option<String> {
        Some(format!("{:?}", self.observer))
    }
}
