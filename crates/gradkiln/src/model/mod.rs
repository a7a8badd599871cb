//! A run's model: its network, its weights, and what its inputs and outputs mean.

mod card;
mod export;
mod generate;
mod predict;
pub(crate) mod pretrained;
mod scaling;
mod signature;
mod supervised;

use std::path::Path;

use gradkiln_backend::Tf32;
use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Device, DeviceChoice, GradMode, ModuleT, Params, Precision, Tensor};
use gradkiln_models::networks;

pub(crate) use card::{Card, TrainingData};
pub(crate) use predict::likeliest;
pub use predict::{Evaluation, Prediction, Predictions};
pub(crate) use scaling::Scaling;
use scaling::{Scaler, in_units};
pub(crate) use signature::{Reads, Signature};
pub(crate) use supervised::Supervised;

use crate::run::folder::{CARD, WEIGHTS};
use crate::stored::read_card;
use crate::tuning::STUDY_FILE;
use crate::{Error, Result};

/// A trained model, opened from its run folder.
#[derive(Debug)]
pub struct Model {
    pub(crate) card: Card,
    params: Params,
    network: Box<dyn ModuleT>,
    scaler: Option<Scaler>,
}

impl Model {
    /// Opens the model of a run, on a GPU if there is one.
    pub fn open(run: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(run, DeviceChoice::Auto.resolve()?)
    }

    /// Opens the model of a run on this device.
    pub fn open_on(run: impl AsRef<Path>, device: Device) -> Result<Self> {
        let run = run.as_ref();
        if run.join(STUDY_FILE).exists() {
            let reason =
                format!("this is a search, whose winner is {}", run.join("best").display());
            return Err(Error::bad_file(run, reason));
        }
        if !run.join(CARD).exists() {
            return Err(Error::bad_file(
                run,
                format!("this is not a run folder: it has no `{CARD}`"),
            ));
        }
        if !run.join(WEIGHTS).exists() {
            return Err(Error::bad_file(
                run,
                format!("this run has no `{WEIGHTS}` yet: let it finish, or resume it"),
            ));
        }
        let model = Self::untrained(read_card(&run.join(CARD))?, device)?;
        model.params.load(run.join(WEIGHTS))?;
        Ok(model)
    }

    pub(crate) fn untrained(card: Card, device: Device) -> Result<Self> {
        let architecture = networks::catalogue().build(&card.model, &card.options)?;
        let mut params = Params::new(device);
        let network =
            architecture.build(&mut params, &card.signature.input, card.signature.outputs)?;
        let Signature { scaling, input, .. } = &card.signature;
        let scaler = scaling.as_ref().map(|scaling| Scaler::new(scaling, input.len(), device));
        Ok(Self { scaler: scaler.transpose()?, card, params, network })
    }

    /// The weights.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The shape of one example.
    pub fn input_shape(&self) -> &[i64] {
        &self.card.signature.input
    }

    /// The names of the classes, in the order of the logits. A regression has none.
    pub fn classes(&self) -> &[String] {
        &self.card.signature.classes
    }

    /// The logits for a batch, or a regression's values in their units as `f64`.
    ///
    /// Images go in as `f32` `[N, C, H, W]` in 0–1, bytes as `i64` `[N, T]`, and a table as its encoding.
    pub fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        let _no_grad = GradMode::set(false);
        let _tf32 = Tf32::set(self.params.device(), Precision::Fp32)?;
        let inputs = inputs.f_to_device(self.params.device())?;
        Ok(catch_panic(|| self.infer(&inputs))?)
    }

    fn infer(&self, inputs: &Tensor) -> Tensor {
        self.in_units(&self.run_network(inputs, false))
    }

    fn run_network(&self, inputs: &Tensor, is_training: bool) -> Tensor {
        match &self.scaler {
            Some(scaler) => self.network.forward_t(&scaler.apply(inputs), is_training),
            None => self.network.forward_t(inputs, is_training),
        }
    }

    /// Undoes the standardising of a regression's target.
    pub(crate) fn in_units(&self, outputs: &Tensor) -> Tensor {
        match &self.card.signature.target_scaling {
            Some(scale) => in_units(scale, outputs),
            None => outputs.shallow_clone(),
        }
    }
}
