//! A run's model: its network, its weights, and what its inputs and outputs mean.

mod export;
mod generate;
mod hub_export;
mod onnx;
mod predict;
mod sampling;

use std::path::Path;

use gradkiln_backend::internal::catch_panic;
use gradkiln_backend::{Device, DeviceChoice, Params, Tensor};

pub use generate::Prompt;
pub use predict::{Evaluation, Prediction, Predictions};
pub use sampling::Sampling;

use crate::files::{CARD, SEARCH, WEIGHTS};
use crate::job::{Card, Found, ModelSource, Network, NetworkConfig, TransformerCard, Use};
use crate::jobs::inputs::corpus::describe_untrained;
use crate::jobs::{INPUT, Predictor};
use crate::recipe::settings::SUPERVISED;
use crate::stored::read_card;
use crate::{Error, Registry, Result};

const BATCH_SIZE: usize = 64;
/// A row is so little work that each batch's fixed cost would be most of it.
const ROWS_BATCH_SIZE: usize = 512;
const DECODER_BATCH_SIZE: usize = 4;

/// A trained model of the built-in job, opened from its run folder.
#[derive(Debug)]
pub struct Model {
    card: Card,
    network: Network,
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
        let network = card.fields::<NetworkConfig>()?.network(&registry.networks, device)?;
        let model = Self::new(card, network, device)?;
        model.params().load(run.join(WEIGHTS))?;
        Ok(model)
    }

    /// Opens a decoder as it was published: `hf:OWNER/NAME[@REVISION]`, or a folder.
    /// If it is `verbose`, a download shows its progress on standard error.
    pub fn pretrained(name: &str, device: Device, verbose: bool) -> Result<Self> {
        let mut source = ModelSource { name: name.into(), commit: None };
        let model = match source.find(Use { device, trains_all_weights: false, verbose })? {
            Found::Text(model) if model.config.is_decoder() => model,
            _ => {
                return Err(Error::BadInput(format!(
                    "{name} is no decoder, so it has to be fine-tuned before it is used"
                )));
            }
        };
        let (mut card, mut transformer) = (Card::default(), TransformerCard::new(&model, source));
        let network = Network::Text(transformer.transformer(Some(&model.folder), device)?.into());
        let transformer = Some(transformer);
        card.set_fields(&NetworkConfig {
            transformer,
            ..NetworkConfig::new(model.config.model_type(), Default::default())
        });
        describe_untrained(&mut card, &model)?;
        Self::new(card, network, device)
    }

    fn new(card: Card, network: Network, device: Device) -> Result<Self> {
        let predictor = Predictor::from_card(&card, &network, device)?;
        let batch_size = match (&predictor.pipeline.signature.columns, &predictor.decoder) {
            (Some(_), _) => ROWS_BATCH_SIZE,
            (_, Some(_)) => DECODER_BATCH_SIZE,
            _ => BATCH_SIZE,
        };
        Ok(Self { card, network, predictor, batch_size })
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
    /// Images go in as `f32` `[N, C, H, W]` in 0–1, bytes as `i64` `[N, T]`, tokens likewise with −1 as padding, and a table as its encoding.
    pub fn forward(&self, inputs: &Tensor) -> Result<Tensor> {
        let outputs = self.predictor.infer(&mut [(INPUT, inputs.shallow_clone())].into())?;
        Ok(catch_panic(|| self.predictor.pipeline.objective.decode(outputs))?)
    }
}
