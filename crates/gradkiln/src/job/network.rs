//! The network that a recipe's `[model]` chooses.

use gradkiln_backend::{Catalogue, Options};
use gradkiln_fetch::Fetcher;
use gradkiln_models::networks::Architecture;
use gradkiln_models::pretrained::Pretrained;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::recipe::settings::Model;

pub(crate) type Networks = Catalogue<Box<dyn Architecture>>;

/// The card's keys for the network.
#[derive(Serialize, Deserialize)]
pub(crate) struct NetworkConfig {
    /// For pretrained weights, the name of their architecture.
    pub(crate) model: String,
    pub(crate) options: Options,
}

impl NetworkConfig {
    pub(crate) fn architecture(&self, networks: &Networks) -> Result<Box<dyn Architecture>> {
        Ok(networks.build(&self.model, &self.options)?)
    }
}

/// The weights that `model` names, with their commit if they are the hub's. A known `commit`
/// replaces the name's revision, which may have moved.
pub(super) fn find_pretrained(
    model: &Model,
    commit: Option<&str>,
    verbose: bool,
) -> Result<Option<(Pretrained, Option<String>)>> {
    if let Some(folder) = model.folder() {
        return Ok(Some((Pretrained::open(folder)?, None)));
    }
    let Some(name) = model.name.strip_prefix("hf:") else { return Ok(None) };
    let repository = name.split('@').next().unwrap_or(name);
    let name = commit.map_or(name.into(), |commit| format!("{repository}@{commit}"));
    let snapshot = Fetcher::from_env()?.verbose(verbose).hub_model(&name)?;
    // The hub's cache names each snapshot by its commit.
    let commit = snapshot.file_name().map(|commit| commit.to_string_lossy().into_owned());
    Ok(Some((Pretrained::open(snapshot)?, commit)))
}
