//! How the built-in job's batch becomes its loss.

use std::borrow::Borrow;

use gradkiln_backend::{Kind, Params, Tensor};
use gradkiln_data::Loader;
use gradkiln_train::{Context, Task, TaskResult};

use super::data::Origins;
use super::objectives::Step;
use super::predictor::Predictor;
use super::tensors::{INPUT, NamedTensors};

/// A run owns its model, and `eval` borrows one.
pub(crate) struct SupervisedTask<M> {
    pub(super) model: M,
    pub(super) label_smoothing: f64,
    pub(super) origins: Origins,
}

impl<'a> SupervisedTask<&'a Predictor> {
    pub(crate) fn evaluating(model: &'a Predictor) -> Self {
        Self { model, label_smoothing: 0.0, origins: Origins::default() }
    }
}

impl<M: Borrow<Predictor>> Task for SupervisedTask<M> {
    type Batch = NamedTensors;

    fn params(&self) -> &Params {
        &self.model.borrow().params
    }

    /// Each fold has another share of each batch.
    fn is_replayable(&self) -> bool {
        self.model.borrow().pipeline.signature.folds.is_none()
    }

    fn step(&mut self, batch: &NamedTensors, cx: &mut Context) -> TaskResult<Tensor> {
        let model = self.model.borrow();
        // Without smoothing in validation, scores stay comparable between recipes.
        let ((outputs, batch), smoothing) = match cx.is_training() {
            true => (model.forward_training(batch), self.label_smoothing),
            false => ((model.forward(batch), batch.without(INPUT)), 0.0),
        };
        let objective = &model.pipeline.objective;
        let loss = objective.loss(&outputs, &batch, smoothing);
        objective.log(Step { outputs: &outputs, batch: &batch, loss: &loss }, cx)?;
        Ok(loss)
    }

    fn calibrate(&mut self, val: &Loader<NamedTensors>) -> TaskResult<bool> {
        let model = self.model.borrow();
        let Some(calibration) = &model.calibration else { return Ok(false) };
        let (mut outputs, mut batches) = (Vec::new(), Vec::new());
        for batch in val.epoch(0) {
            let mut batch = batch?;
            outputs.push(model.infer(&mut batch)?.to_kind(Kind::Float));
            batches.push(batch.without(INPUT));
        }
        let (outputs, batch) = (Tensor::cat(&outputs, 0), NamedTensors::concatenated(&batches));
        calibration.extend(&model.pipeline.objective.calibration(&outputs, &batch)?)?;
        Ok(true)
    }
}
