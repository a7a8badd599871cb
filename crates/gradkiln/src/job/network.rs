//! The network that a recipe's `[model]` chooses.

use std::ops::Deref;

use gradkiln_backend::{Catalogue, Device, Options};
use gradkiln_models::networks::Architecture;
use gradkiln_models::transformers::Transformer;
use serde::{Deserialize, Serialize};

use super::transformer::TransformerCard;
use crate::Result;

pub(crate) type Networks = Catalogue<Box<dyn Architecture>>;

/// The card's keys for the network.
#[derive(Serialize, Deserialize)]
pub(crate) struct NetworkConfig {
    /// For pretrained weights, the name of their architecture.
    pub(crate) model: String,
    pub(crate) options: Options,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) transformer: Option<TransformerCard>,
}

impl NetworkConfig {
    pub(crate) fn new(model: &str, options: Options) -> Self {
        Self { model: model.into(), options, transformer: None }
    }

    /// Without any weights that the run itself stores.
    pub(crate) fn network(mut self, networks: &Networks, device: Device) -> Result<Network> {
        Ok(match &mut self.transformer {
            Some(card) => Network::Text(card.transformer(None, device)?.into()),
            None => Network::Named(networks.build(&self.model, &self.options)?),
        })
    }
}

#[derive(Debug)]
pub(crate) enum Network {
    Named(Box<dyn Architecture>),
    Text(Box<Transformer>),
}

impl Network {
    pub(crate) fn transformer(&self) -> Option<&Transformer> {
        if let Self::Text(transformer) = self { Some(transformer) } else { None }
    }

    pub(crate) fn decoder(&self) -> Option<&Transformer> {
        self.transformer().filter(|it| it.config().is_decoder())
    }
}

impl Deref for Network {
    type Target = dyn Architecture;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Named(architecture) => &**architecture,
            Self::Text(transformer) => &**transformer,
        }
    }
}
