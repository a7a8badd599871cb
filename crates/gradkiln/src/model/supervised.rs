//! The task that every recipe runs.

use gradkiln_backend::{Params, Tensor};
use gradkiln_metrics::Accuracy;
use gradkiln_models::smoothed_cross_entropy;
use gradkiln_train::{Context, Task, TaskResult};

use super::{Model, Signature};

pub(crate) struct Supervised<'a> {
    pub(crate) model: &'a Model,
    pub(crate) label_smoothing: f64,
}

impl Supervised<'_> {
    /// The names that `step` logs, each with whether higher is better.
    pub(crate) fn logged(_signature: &Signature) -> &'static [(&'static str, bool)] {
        &[("loss", false), ("accuracy", true)]
    }
}

impl Task for Supervised<'_> {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.model.params
    }

    fn step(&mut self, (inputs, targets): &Self::Batch, cx: &mut Context) -> TaskResult<Tensor> {
        let logits = self.model.network.forward_t(inputs, cx.is_training());
        cx.log("accuracy", &Accuracy::default(), (&logits, targets))?;
        // Scores stay comparable between recipes.
        let smoothing = if cx.is_training() { self.label_smoothing } else { 0.0 };
        Ok(smoothed_cross_entropy(&logits, targets, smoothing))
    }
}
