//! The negative log-likelihood of the true tokens, which the sequence metrics share.

use gradkiln_backend::Tensor;

use crate::classification::{Batch, Faults, Health};
use crate::{Count, Error, PredictionKind, Problem, Result, Sum};

/// The summed log-likelihood, and how often each token of the vocabulary was the true one.
pub(super) type SurpriseState = (Sum, Count, Faults);

/// Sums how surprised a model is by the true tokens.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Surprise(pub(super) Problem);

impl Surprise {
    pub(super) fn observe(&self, input: (&Tensor, &Tensor)) -> Result<SurpriseState> {
        self.0.require_scores()?;
        if !self.0.is_multiclass() {
            return Err(Error::Setting("it needs a multi-class problem".to_owned()));
        }
        let Batch { scores, labels, kept, classes, faults, .. } = Batch::read(&self.0, input)?;
        let log_likelihoods = match self.0.predictions {
            PredictionKind::Logits => scores.log_softmax()?.pick(&labels)?,
            _ => scores.pick(&labels)?.ln()?,
        };
        let sum = Sum::of_matrix(&log_likelihoods.where_or(&kept, 0.0)?)?;
        Ok((sum, Count::histogram(&labels, &kept, [classes, 1])?, faults))
    }

    /// The total surprise, in nats.
    pub(super) fn nats(&self, (log_likelihood, tokens, faults): &SurpriseState) -> Result<f64> {
        let health = faults.check(&self.0)?;
        tokens.require_data()?;
        Ok(if health == Health::Sound { -log_likelihood.get()? } else { f64::NAN })
    }
}
