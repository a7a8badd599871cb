//! How the built-in job's batch becomes its loss.

use std::borrow::Borrow;

use gradkiln_backend::{Kind, Params, Tensor};
use gradkiln_data::Loader;
use gradkiln_train::{Context, Task, TaskResult};

use super::data::Origins;
use super::objectives::Step;
use super::predictor::Predictor;
use super::tensors::{INPUT, LABELS, NamedTensors};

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

    fn is_replayable(&self) -> bool {
        self.model.borrow().has_fixed_shapes()
    }

    fn step(&mut self, batch: &NamedTensors, cx: &mut Context) -> TaskResult<Tensor> {
        let model = self.model.borrow();
        // Without smoothing in validation, scores stay comparable between recipes.
        let smoothing = if cx.is_training() { self.label_smoothing } else { 0.0 };
        let (outputs, batch) = match (&model.decoder, cx.is_training()) {
            (Some(decoder), train) => (
                decoder.loss(&batch[INPUT], &batch[LABELS], smoothing, train),
                batch.without(INPUT),
            ),
            (None, true) => model.forward_training(batch),
            (None, false) => (model.forward(batch), batch.without(INPUT)),
        };
        let objective = &model.pipeline.objective;
        let loss = objective.loss(&outputs, &batch, smoothing);
        objective.log(Step { outputs: &outputs, batch: &batch, loss: &loss }, cx)?;
        Ok(loss)
    }

    fn epoch_end(&mut self, cx: &mut Context) -> TaskResult<()> {
        self.model.borrow().pipeline.objective.epoch_end(cx)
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
