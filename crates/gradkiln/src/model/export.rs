use std::path::{Path, PathBuf};

use gradkiln_backend::{Device, Tensor};

use super::{Card, Model};
use crate::Result;
use crate::error::require;
use crate::run::folder::{CARD, CONFIG};
use crate::stored::{read_card, write_json};

impl Model {
    /// Writes [`forward`](Self::forward) as TorchScript, and returns the path of the JSON file
    /// beside it that gives the sizes, the classes and a table's encoding.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = path.as_ref();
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

        let shape = [&[2], self.input_shape()].concat();
        let kind = self.card.signature.input_kind();
        // A trace on a GPU would load nowhere else.
        let copy = (self.params.device() != Device::Cpu).then(|| self.copy_on_cpu()).transpose()?;
        let model = copy.as_ref().unwrap_or(self);
        let example = Tensor::f_zeros(shape, (kind, Device::Cpu))?;
        model.params.export(path, &example, |inputs| model.infer(inputs))?;
        write_json(&card_path, &Card { training: None, ..self.card.clone() })?;
        Ok(card_path)
    }

    fn copy_on_cpu(&self) -> Result<Self> {
        let copy = Self::untrained(self.card.clone(), Device::Cpu)?;
        copy.params.load_state(&self.params.state()?)?;
        Ok(copy)
    }
}
