//! The card's `transformer`: a text model's configuration, its adapters, and where it came from.

use std::fs::File;
use std::path::Path;

use gradkiln_backend::Device;
use gradkiln_models::layers::LoraOptions;
use gradkiln_models::pretrained::Head;
use gradkiln_models::transformers::{Config, Transformer, weight_files};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::pretrained::{Found, ModelSource, TextModel, Use};
use crate::error::require;
use crate::recipe::Settings;
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TransformerCard {
    pub(crate) config: Config,
    pub(crate) source: ModelSource,
    /// The SHA-256 of the source's weight files, one after another. A run with adapters stores none of those weights.
    digest: Option<String>,
    /// With the endings of their layers' names.
    lora: Option<(LoraOptions, Vec<String>)>,
}

impl TransformerCard {
    pub(crate) fn new(model: &TextModel, source: ModelSource) -> Self {
        Self { config: model.config.clone(), source, digest: None, lora: None }
    }

    /// Takes what may differ between launches, or between the trials of a search.
    pub(super) fn follow(&mut self, Settings { model, lora, .. }: &Settings) -> Result<()> {
        let option =
            |key| model.options.get(key).and_then(|it| it.as_f64()).filter(|&it| it != 0.0);
        require(
            option("drop_path_rate").is_none(),
            "`model.drop_path_rate` is for models of images",
        )?;
        if let Some(dropout) = option("dropout") {
            require(
                (0.0..1.0).contains(&dropout),
                "`model.dropout` must be at least 0 and below 1",
            )?;
            self.config = self.config.clone().dropout(dropout);
        }
        self.source.name.clone_from(&model.name);
        let options = LoraOptions::default().alpha(lora.alpha).dropout(lora.dropout.unwrap_or(0.0));
        let targets = lora.targets.as_ref().map_or(Vec::new(), |it| it.as_slice().into());
        self.lora = lora.rank.map(|rank| (options.rank(rank), targets));
        Ok(())
    }

    /// It starts from the weights in `folder`, or else from zeros. Adapters always get their source's.
    pub(crate) fn transformer(
        &mut self,
        folder: Option<&Path>,
        device: Device,
    ) -> Result<Transformer> {
        let plain = Transformer::new(self.config.clone()).head(Head::New);
        let Some((options, targets)) = self.lora.clone() else {
            return Ok(folder.into_iter().fold(plain, Transformer::weights));
        };
        let name = self.source.name.clone();
        let of_source = |cause: &dyn std::fmt::Display| {
            Error::BadInput(format!("this run's adapters need the weights of {name}: {cause}"))
        };
        let folder = match folder {
            Some(folder) => folder.to_owned(),
            None => {
                match self.source.find(Use { device, trains_all_weights: false, verbose: false }) {
                    Ok(Found::Text(model)) => model.folder,
                    Ok(Found::Images(_)) => return Err(of_source(&"it is now a model of images")),
                    Err(error) => return Err(of_source(&error)),
                }
            }
        };
        let found = digest(&folder)?;
        let expected = self.digest.get_or_insert(found.clone());
        if found != *expected {
            return Err(of_source(&format!("their SHA-256 was {expected}, and is now {found}")));
        }
        Ok(plain.weights(folder).lora(options, &targets))
    }
}

fn digest(folder: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    for path in weight_files(folder)? {
        let copied = File::open(&path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
        copied.map_err(Error::unreadable(&path))?;
    }
    Ok(format!("{:x}", hasher.finalize()))
}
