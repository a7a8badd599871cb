use std::path::{Path, PathBuf};

use gradkiln_backend::{Device, Tensor};

use super::Model;
use crate::Result;
use crate::error::require;
use crate::files::{CARD, CONFIG, write_json};
use crate::job::BUDGET;
use crate::jobs::{INPUT, Predictor};
use crate::stored::read_card;

impl Model {
    /// Writes [`forward`](Self::forward) as TorchScript, and returns the path of the JSON file
    /// beside it that gives the sizes, the classes and a table's encoding.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
        require(
            self.network.transformer().is_none(),
            "a text model has no TorchScript form: give `--format hf`",
        )?;
        let card_path = path.with_extension("json");
        let is_ours =
            |extension| matches!(extension, Some("json" | "safetensors" | "toml" | "jsonl"));
        require(
            !is_ours(path.extension().and_then(|extension| extension.to_str())),
            format!("{} is no name for TorchScript: end it in `.pt`", path.display()),
        )?;
        let is_of_a_run = card_path.ends_with(CARD) && path.with_file_name(CONFIG).exists();
        let is_free = !card_path.exists() || (!is_of_a_run && read_card(&card_path).is_ok());
        require(
            is_free,
            format!("the export would overwrite {}: choose another name", card_path.display()),
        )?;

        // A trace on a GPU would load nowhere else.
        let copy =
            (self.params().device() != Device::Cpu).then(|| self.copy_to_cpu()).transpose()?;
        let predictor = copy.as_ref().unwrap_or(&self.predictor);
        let pipeline = &predictor.pipeline;
        let kind = pipeline.input.kind(&pipeline.signature);
        let example = Tensor::f_zeros([&[2], self.input_shape()].concat(), (kind, Device::Cpu))?;
        predictor.params.export(path, &example, |inputs| {
            let batch = [(INPUT, inputs.shallow_clone())].into();
            pipeline.objective.decode(predictor.forward(&batch))
        })?;

        let mut card = self.card.clone();
        card.entries.retain(|key, _| !matches!(key.as_str(), "training" | BUDGET));
        write_json(&card_path, &card)?;
        Ok(card_path)
    }

    fn copy_to_cpu(&self) -> Result<Predictor> {
        let copy = Predictor::from_card(&self.card, &self.network, Device::Cpu)?;
        copy.params.load_state(&self.params().state()?)?;
        Ok(copy)
    }
}
