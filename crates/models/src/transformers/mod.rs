//! The text models of `transformers`, from a folder with their `config.json` and safetensors.
//!
//! ```no_run
//! use gradkiln_backend::{Device, ModuleT, Params, Tensor};
//! use gradkiln_models::transformers::Transformer;
//!
//! let mut params = Params::new(Device::Cpu);
//! let encoder = Transformer::open("all-MiniLM-L6-v2")?.encoder(&mut params, 3)?;
//!
//! let tokens = Tensor::from_slice2(&[[101_i64, 7592, 102], [101, 102, -1]]);
//! assert_eq!(encoder.forward_t(&tokens, false).size(), [2, 3]);
//! # Ok::<(), gradkiln_backend::Error>(())
//! ```
//!
//! A batch is `i64` `[N, T]`, with −1 after the end of each row. As `[N, 2, T]` it also has each token's
//! segment: for an encoder that is its token type, and for a decoder its document within the row.

mod block;
mod builder;
mod cache;
mod config;
mod decoder;
mod encoder;
mod families;
mod keys;
mod merge;
mod nonlinearity;
mod projection;
mod rope;
mod spec;
mod stack;
mod tokens;
mod weights;

use std::path::{Path, PathBuf};

use gradkiln_backend::{Error, ModuleT, Params, Result};

use crate::layers::LoraOptions;
use crate::networks::Architecture;
use crate::pretrained::Head;
use builder::Builder;
pub use cache::Cache;
pub use config::Config;
pub use decoder::Decoder;
pub use encoder::Encoder;
pub use tokens::Padded;
pub use weights::weight_files;

/// What to build: a configuration, the weights to start from, and any adapters.
#[derive(Clone, Debug)]
#[must_use]
pub struct Transformer {
    config: Config,
    weights: Option<PathBuf>,
    head: Head,
    lora: Option<(LoraOptions, Vec<String>)>,
}

impl Transformer {
    /// With the configuration and the weights in `folder`. The weights are read when it is built.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(Config::read(folder.as_ref())?).weights(folder.as_ref()))
    }

    /// With weights of zero, for a model whose own will be loaded into its [`Params`].
    pub fn new(config: Config) -> Self {
        Self { config, weights: None, head: Head::KeepIfItFits, lora: None }
    }

    /// Starts from the weights in this folder.
    pub fn weights(self, folder: impl Into<PathBuf>) -> Self {
        Self { weights: Some(folder.into()), ..self }
    }

    /// Whether an encoder keeps a stored classifier. By default it does, if that fits.
    pub fn head(self, head: Head) -> Self {
        Self { head, ..self }
    }

    /// Adds adapters to the blocks' linear layers whose names end in one of `targets`, or to all of
    /// them. Only the adapters and an encoder's head then go into the [`Params`], so nothing else is trained or saved.
    pub fn lora(self, options: LoraOptions, targets: &[String]) -> Self {
        Self { lora: Some((options, targets.into())), ..self }
    }

    /// What its `config.json` says.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The model of `AutoModelForSequenceClassification`.
    pub fn encoder(&self, params: &mut Params, outputs: i64) -> Result<Encoder> {
        self.require(false, "a decoder, which predicts the next token and no classes or values")?;
        Builder::run(self, params, |builder| Encoder::new(builder, outputs))
    }

    /// The model of `AutoModelForCausalLM`.
    pub fn decoder(&self, params: &mut Params) -> Result<Decoder> {
        self.require(true, "an encoder, which cannot predict the next token")?;
        Builder::run(self, params, Decoder::new)
    }

    fn require(&self, is_decoder: bool, otherwise: &str) -> Result<()> {
        match self.config.is_decoder() == is_decoder {
            true => Ok(()),
            false => {
                Err(Error::BadArgument(format!("`{}` is {otherwise}", self.config.model_type())))
            }
        }
    }
}

impl Architecture for Transformer {
    fn build(&self, params: &mut Params, _input: &[i64], outputs: i64) -> Result<Box<dyn ModuleT>> {
        Ok(match self.config.is_decoder() {
            true => Box::new(self.decoder(params)?),
            false => Box::new(self.encoder(params, outputs)?),
        })
    }
}
