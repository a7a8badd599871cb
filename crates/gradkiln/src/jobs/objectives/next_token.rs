//! Language modelling. The tokens are bytes.

use gradkiln_backend::Tensor;
use gradkiln_models::smoothed_cross_entropy;
use gradkiln_train::{Context, TaskResult};

use super::Objective;
use crate::jobs::signature::Signature;
use crate::jobs::tensors::{NamedTensors, TARGET};
use crate::recipe::values::WatchMode;

#[derive(Debug)]
struct NextToken;

pub(super) fn new(_: &Signature) -> Option<Box<dyn Objective>> {
    Some(Box::new(NextToken))
}

impl Objective for NextToken {
    fn metrics(&self) -> &'static [(&'static str, WatchMode)] {
        &[("bits_per_byte", WatchMode::Min)]
    }

    fn loss(
        &self,
        logits: &Tensor,
        batch: &NamedTensors,
        smoothing: f64,
        cx: &mut Context,
    ) -> TaskResult<Tensor> {
        let loss = smoothed_cross_entropy(logits, &batch[TARGET], smoothing);
        cx.log_value("bits_per_byte", loss.detach() * std::f64::consts::LOG2_E)?;
        Ok(loss)
    }
}
