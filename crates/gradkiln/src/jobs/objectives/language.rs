//! Language modelling by a pretrained decoder, which works out its own loss so as to keep no logits.

use gradkiln_backend::Tensor;
use gradkiln_train::{Context, TaskResult};

use super::{Objective, Step};
use crate::jobs::signature::Head;
use crate::jobs::tensors::NamedTensors;
use crate::recipe::values::WatchMode;

#[derive(Debug)]
struct Language;

pub(super) fn new(_: &Head) -> Option<Box<dyn Objective>> {
    Some(Box::new(Language))
}

impl Objective for Language {
    fn metrics(&self) -> Vec<(String, WatchMode)> {
        vec![("perplexity".into(), WatchMode::Min)]
    }

    fn loss(&self, loss: &Tensor, _: &NamedTensors, _smoothing: f64) -> Tensor {
        loss.shallow_clone()
    }

    fn log(&self, _: Step, _: &mut Context) -> TaskResult<()> {
        Ok(())
    }

    fn epoch_end(&self, cx: &mut Context) -> TaskResult<()> {
        let loss = cx.value(&format!("{}/loss", cx.stage().name()))?;
        Ok(cx.log_value("perplexity", loss.exp())?)
    }
}
