//! What a network learns: the loss, the metrics, the columns of `predict` and a part of the report.

mod classes;
mod next_token;
mod values;

use gradkiln_backend::Tensor;
use gradkiln_train::{Context, TaskResult};

use super::examples::Origin;
use super::signature::{CLASSES, NEXT_TOKEN, Signature, VALUES};
use super::tensors::NamedTensors;
use crate::Result;
use crate::job::Review;
use crate::recipe::values::WatchMode;

/// Each objective by the card's name for it. It is `None` if the card lacks what it needs.
type Constructor = fn(&Signature) -> Option<Box<dyn Objective>>;
pub(super) const OBJECTIVES: &[(&str, Constructor)] =
    &[(CLASSES, classes::new), (VALUES, values::new), (NEXT_TOKEN, next_token::new)];

pub(crate) trait Objective: std::fmt::Debug + Send {
    /// The words that follow the input's description.
    fn describe(&self) -> String {
        String::new()
    }

    /// What [`loss`](Self::loss) logs.
    fn metrics(&self) -> &'static [(&'static str, WatchMode)];

    /// The mean loss of a batch. `smoothing` is the label smoothing of this pass.
    fn loss(
        &self,
        outputs: &Tensor,
        batch: &NamedTensors,
        smoothing: f64,
        cx: &mut Context,
    ) -> TaskResult<Tensor>;

    /// What the model returns for the network's outputs, also when it is exported.
    fn decode(&self, outputs: Tensor) -> Tensor {
        outputs
    }

    /// How `predict` shows them. A model without any is for `generate`.
    fn answers(&self) -> Option<&dyn Answers> {
        None
    }

    fn review(&self, _held_out: HeldOut) -> Result<Review> {
        Ok(Review::default())
    }
}

pub(crate) trait Answers {
    /// The numbers of each example, from the network's outputs.
    fn values(&self, outputs: Tensor) -> Result<Vec<Vec<f64>>>;

    fn label(&self, _values: &[f64]) -> Option<&str> {
        None
    }

    /// The headings for the label, if there is one, and for each value.
    fn columns(&self) -> Vec<String>;

    /// With the digits of an `f32`, which is all that the network has.
    fn format(&self, value: f64) -> String {
        format_f32(value)
    }
}

/// A trained model on the test or validation data.
pub(crate) struct HeldOut<'a> {
    /// The network's outputs for each batch, and the batch.
    pub(super) batches: &'a mut dyn Iterator<Item = Result<(Tensor, NamedTensors)>>,
    pub(super) origin: &'a dyn Origin,
    pub(super) split: &'a str,
    pub(super) target_name: &'a str,
}

fn format_f32(value: f64) -> String {
    let narrowed = value as f32;
    if value != 0.0 && value.abs() < 1e-4 { format!("{narrowed:e}") } else { narrowed.to_string() }
}

fn to_vec(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.f_reshape(-1)?.try_into()?)
}

/// The first of the largest.
pub(crate) fn argmax(values: &[f64]) -> usize {
    (0..values.len()).min_by(|&a, &b| values[b].total_cmp(&values[a])).unwrap_or(0)
}
