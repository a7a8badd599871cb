//! A run's model: its network, its weights, and what its inputs and outputs mean.

mod export;
mod signature;
mod supervised;

use std::path::Path;

use gradkiln_backend::{
    Device, DeviceChoice, GradMode, ModuleT, Options, Params, Tensor, catch_panic,
};
use gradkiln_models::networks;
use serde::{Deserialize, Serialize};

pub(crate) use signature::Signature;
pub(crate) use supervised::Supervised;

use crate::run::folder::{CARD, WEIGHTS};
use crate::stored::read_json;
use crate::{Error, Result};

/// A trained model, opened from its run folder.
#[derive(Debug)]
pub struct Model {
    pub(crate) card: Card,
    params: Params,
    network: Box<dyn ModuleT>,
}

/// All that is needed to use the weights: `card.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Card {
    pub(crate) model: String,
    pub(crate) options: Options,
    #[serde(flatten)]
    pub(crate) signature: Signature,
}

impl Model {
    /// Opens the model of a run, on a GPU if there is one.
    pub fn open(run: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(run, DeviceChoice::Auto.resolve()?)
    }

    /// Opens the model of a run on this device.
    pub fn open_on(run: impl AsRef<Path>, device: Device) -> Result<Self> {
        let run = run.as_ref();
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
        let model = Self::untrained(read_json(&run.join(CARD))?, device)?;
        model.params.load(run.join(WEIGHTS))?;
        Ok(model)
    }

    pub(crate) fn untrained(card: Card, device: Device) -> Result<Self> {
        let architecture = networks::catalogue().build(&card.model, &card.options)?;
        let mut params = Params::new(device);
        let network =
            architecture.build(&mut params, &card.signature.input, card.signature.outputs)?;
        Ok(Self { card, params, network })
    }

    /// The weights.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The shape of one example.
    pub fn input_shape(&self) -> &[i64] {
        &self.card.signature.input
    }

    /// The names of the classes, in the order of the logits.
    pub fn classes(&self) -> &[String] {
        &self.card.signature.classes
    }

    /// The logits for a batch. Images go in as `f32` `[N, C, H, W]` in 0–1.
    pub fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        let _no_grad = GradMode::set(false);
        let inputs = inputs.f_to_device(self.params.device())?;
        Ok(catch_panic(|| self.infer(&inputs))?)
    }

    fn infer(&self, inputs: &Tensor) -> Tensor {
        self.network.forward_t(inputs, false)
    }
}
