//! The negative log-likelihood of the true tokens, which the sequence metrics share.

use gradkiln_backend::Tensor;

use crate::classification::scores::{gather, log_softmax};
use crate::classification::{Batch, InvalidInputs, Predictions};
use crate::{Count, Error, PredictionKind, Problem, Result, Sum};

/// The summed log-likelihood, and how often each token of the vocabulary was the true one.
pub(super) type LogLikelihoodState = (Sum, Count, InvalidInputs);

/// Sums the log-probabilities of the true tokens.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LogLikelihood(pub(super) Problem);

impl LogLikelihood {
    pub(super) fn observe(&self, input: (&Tensor, &Tensor)) -> Result<LogLikelihoodState> {
        self.0.require_scores()?;
        if !self.0.is_multiclass() {
            return Err(Error::Setting("it needs a multi-class problem".to_owned()));
        }
        let Batch { scores, labels, mask, classes, invalid, .. } = Batch::read(&self.0, input)?;
        let log_likelihoods = match self.0.predictions {
            PredictionKind::Logits => gather(&log_softmax(scores)?, &labels)?,
            _ => gather(&scores, &labels)?.map(f64::ln, Tensor::f_log)?,
        };
        let sum = Sum(log_likelihoods.masked(&mask, 0.0)?.sum()?);
        Ok((sum, Count::histogram(&labels, &mask, [classes, 1])?, invalid))
    }

    /// The total negative log-likelihood, in nats.
    pub(super) fn total_nll(&self, (sum, tokens, invalid): &LogLikelihoodState) -> Result<f64> {
        let predictions = invalid.check(&self.0)?;
        tokens.require_data()?;
        Ok(if predictions == Predictions::Valid { -sum.get()? } else { f64::NAN })
    }
}
