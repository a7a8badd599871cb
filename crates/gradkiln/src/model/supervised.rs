//! The task that every recipe runs.

use gradkiln_backend::tch::Reduction;
use gradkiln_backend::{Kind, Params, Tensor};
use gradkiln_metrics::{Accuracy, Mae, R2, Rmse};
use gradkiln_models::smoothed_cross_entropy;
use gradkiln_train::{Context, Task, TaskResult};

use super::{Model, Reads, Signature};

pub(crate) struct Supervised<'a> {
    pub(crate) model: &'a Model,
    pub(crate) label_smoothing: f64,
}

impl Supervised<'_> {
    /// The names that a pass reports, each with whether higher is better.
    pub(crate) fn logged(signature: &Signature) -> &'static [(&'static str, bool)] {
        match signature.reads {
            Reads::Bytes => &[("loss", false), ("bits_per_byte", false)],
            _ if signature.classes.is_empty() => {
                &[("loss", false), ("r2", true), ("rmse", false), ("mae", false)]
            }
            _ => &[("loss", false), ("accuracy", true)],
        }
    }
}

impl Task for Supervised<'_> {
    type Batch = (Tensor, Tensor);

    fn params(&self) -> &Params {
        &self.model.params
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, (inputs, targets): &Self::Batch, cx: &mut Context) -> TaskResult<Tensor> {
        let (signature, outputs) =
            (&self.model.card.signature, self.model.run_network(inputs, cx.is_training()));
        if signature.target_scaling.is_some() {
            // The loss is on the standardised target, and the metrics in its own units.
            let [predicted, expected] = [&outputs, targets]
                .map(|values| self.model.in_units(&values.detach().flatten(0, -1)));
            cx.log("r2", &R2, (&predicted, &expected))?;
            cx.log("rmse", &Rmse, (&predicted, &expected))?;
            cx.log("mae", &Mae, (&predicted, &expected))?;
            return Ok(outputs.mse_loss(targets, Reduction::Mean));
        }

        // Scores stay comparable between recipes.
        let smoothing = if cx.is_training() { self.label_smoothing } else { 0.0 };
        let loss = smoothed_cross_entropy(&outputs, targets, smoothing);
        if matches!(signature.reads, Reads::Bytes) {
            cx.log_value("bits_per_byte", loss.detach() * std::f64::consts::LOG2_E)?;
        } else if targets.kind() == Kind::Int64 {
            // Mixed images have no one right class.
            cx.log("accuracy", &Accuracy::default(), (&outputs, targets))?;
        }
        Ok(loss)
    }
}
