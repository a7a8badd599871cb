//! A run's model: its network, its weights, and what its inputs and outputs mean.

mod export;
mod generate;
mod predict;

use std::path::Path;

use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Device, DeviceChoice, Params, Tensor};
use gradkiln_models::networks::Architecture;

pub use predict::{Evaluation, Prediction, Predictions};

use crate::files::{CARD, SEARCH, WEIGHTS};
use crate::job::{Card, NetworkConfig};
use crate::jobs::{INPUT, Predictor};
use crate::recipe::settings::SUPERVISED;
use crate::stored::read_card;
use crate::{Error, Registry, Result};

const BATCH_SIZE: usize = 64;
/// A row is so little work that each batch's fixed cost would be most of it.
const ROWS_BATCH_SIZE: usize = 512;

/// A trained model of the built-in job, opened from its run folder.
#[derive(Debug)]
pub struct Model {
    card: Card,
    architecture: Box<dyn Architecture>,
    predictor: Predictor,
    batch_size: usize,
}

impl Model {
    /// Opens the model of a run, on a GPU if there is one.
    pub fn open(run: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(run, DeviceChoice::Auto.resolve()?)
    }

    /// Opens the model of a run on this device.
    pub fn open_on(run: impl AsRef<Path>, device: Device) -> Result<Self> {
        Self::open_with(run, device, &Registry::shared_builtin())
    }

    /// Opens the model of a run whose network may be one of your own.
    pub fn open_with(run: impl AsRef<Path>, device: Device, registry: &Registry) -> Result<Self> {
        let run = run.as_ref();
        let refuse = |reason| Err(Error::bad_file(run, reason));
        if run.join(SEARCH).exists() {
            return refuse(format!(
                "this is a search, whose winner is {}",
                run.join("best").display()
            ));
        }
        if !run.join(CARD).exists() {
            return refuse(format!("this is not a run folder: it has no `{CARD}`"));
        }
        let card = read_card(&run.join(CARD))?;
        if let Some(job) = card.text("job").filter(|&job| job != SUPERVISED) {
            return refuse(format!(
                "this is a run of the job `{job}`, and only the built-in job knows what to do with its outputs: load `{WEIGHTS}` with `Params::load`"
            ));
        }
        if !run.join(WEIGHTS).exists() {
            return refuse(format!("this run has no `{WEIGHTS}` yet: let it finish, or resume it"));
        }
        let architecture = card.fields::<NetworkConfig>()?.architecture(&registry.networks)?;
        let predictor = Predictor::from_card(&card, &*architecture, device)?;
        predictor.params.load(run.join(WEIGHTS))?;
        let embeds_columns = predictor.pipeline.signature.columns.is_some();
        let batch_size = if embeds_columns { ROWS_BATCH_SIZE } else { BATCH_SIZE };
        Ok(Self { card, architecture, predictor, batch_size })
    }

    /// Sets how many examples [`evaluate`](Self::evaluate) and [`predict`](Self::predict) take at once.
    #[must_use]
    pub fn batch_size(self, batch_size: usize) -> Self {
        Self { batch_size, ..self }
    }

    /// The weights.
    pub fn params(&self) -> &Params {
        &self.predictor.params
    }

    /// The shape of one example.
    pub fn input_shape(&self) -> &[i64] {
        &self.predictor.pipeline.signature.input
    }

    /// The names of the classes, in the order of the logits. A regression has none.
    pub fn classes(&self) -> &[String] {
        &self.predictor.pipeline.signature.head.classes
    }

    /// The logits for a batch, or a regression's values in their units as `f64`.
    ///
    /// Images go in as `f32` `[N, C, H, W]` in 0–1, bytes as `i64` `[N, T]`, and a table as its encoding.
    pub fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        let outputs = self.predictor.infer(&mut [(INPUT, inputs.shallow_clone())].into())?;
        Ok(catch_panic(|| self.predictor.pipeline.objective.decode(outputs))?)
    }
}
