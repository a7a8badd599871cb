//! Language modelling. The tokens are bytes.

use gradkiln_backend::Tensor;
use gradkiln_models::smoothed_cross_entropy;
use gradkiln_train::{Context, TaskResult};

use super::{Objective, Step};
use crate::jobs::signature::Head;
use crate::jobs::tensors::{NamedTensors, TARGET};
use crate::recipe::values::WatchMode;

#[derive(Debug)]
struct NextToken;

pub(super) fn new(_: &Head) -> Option<Box<dyn Objective>> {
    Some(Box::new(NextToken))
}

impl Objective for NextToken {
    fn metrics(&self) -> Vec<(String, WatchMode)> {
        vec![("bits_per_byte".into(), WatchMode::Min)]
    }

    fn loss(&self, logits: &Tensor, batch: &NamedTensors, smoothing: f64) -> Tensor {
        smoothed_cross_entropy(logits, &batch[TARGET], smoothing)
    }

    fn log(&self, Step { loss, .. }: Step, cx: &mut Context) -> TaskResult<()> {
        Ok(cx.log_value("bits_per_byte", loss.detach() * std::f64::consts::LOG2_E)?)
    }
}
