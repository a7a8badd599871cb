//! What a network learns: the loss, the metrics, the meaning of its outputs and a part of the report.

mod classes;
mod constants;
mod language;
mod next_token;
mod quantiles;
mod several;
mod values;

use gradkiln_backend::Tensor;
use gradkiln_train::{Context, TaskResult};

use super::examples::Origin;
use super::signature::{CLASSES, Head, LANGUAGE, NEXT_TOKEN, QUANTILES, SEVERAL, VALUES};
use super::tensors::NamedTensors;
use crate::Result;
use crate::job::Review;
use crate::recipe::values::WatchMode;

/// Each objective by the card's name for it. It is `None` if the card lacks what it needs.
type Constructor = fn(&Head) -> Option<Box<dyn Objective>>;
const OBJECTIVES: &[(&str, Constructor)] = &[
    (CLASSES, classes::new),
    (VALUES, values::new),
    (QUANTILES, quantiles::new),
    (SEVERAL, several::new),
    (NEXT_TOKEN, next_token::new),
    (LANGUAGE, language::new),
];

/// The most examples that the report lists as the worst.
const MAX_WORST: usize = 24;

pub(super) fn objective_of(head: &Head) -> Option<Box<dyn Objective>> {
    OBJECTIVES.iter().find(|row| row.0 == head.objective).and_then(|(_, new)| new(head))
}

pub(crate) trait Objective: std::fmt::Debug + Send {
    /// The words that follow the input's description.
    fn describe(&self) -> String {
        String::new()
    }

    /// What [`log`](Self::log) logs.
    fn metrics(&self) -> Vec<(String, WatchMode)>;

    /// The mean loss of a batch. `smoothing` is the label smoothing of this pass.
    fn loss(&self, outputs: &Tensor, batch: &NamedTensors, smoothing: f64) -> Tensor;

    fn log(&self, step: Step, cx: &mut Context) -> TaskResult<()>;

    /// Logs what follows from a whole pass.
    fn epoch_end(&self, _cx: &mut Context) -> TaskResult<()> {
        Ok(())
    }

    /// A scale and a shift for each output, which make it fit these held-out examples better.
    fn calibration(&self, outputs: &Tensor, _batch: &NamedTensors) -> Result<Vec<[f64; 2]>> {
        Ok(vec![[1.0, 0.0]; outputs.size2()?.1 as usize])
    }

    /// What the model returns for the network's outputs, also when it is exported.
    fn decode(&self, outputs: Tensor) -> Tensor {
        outputs
    }

    fn review(&self, _held_out: HeldOut) -> Result<Review> {
        Ok(Review::default())
    }
}

/// What one batch came to.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(super) outputs: &'a Tensor,
    pub(super) batch: &'a NamedTensors,
    pub(super) loss: &'a Tensor,
}

/// A trained model on the test or validation data.
pub(crate) struct HeldOut<'a> {
    /// The network's outputs for each batch, and the batch.
    pub(super) batches: &'a mut dyn Iterator<Item = Result<(Tensor, NamedTensors)>>,
    pub(super) origin: &'a dyn Origin,
    pub(super) split: &'a str,
    pub(super) target_name: &'a str,
}

/// The mean of each example's loss, times any weight that it has.
fn weighted_mean(losses: Tensor, weights: Option<&Tensor>) -> Tensor {
    match weights {
        Some(weights) => (losses * weights).mean(None),
        None => losses.mean(None),
    }
}

pub(super) fn to_vec(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.f_reshape(-1)?.try_into()?)
}
