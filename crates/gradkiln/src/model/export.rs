//! Exports as one file, with the card beside it.

use std::path::{Path, PathBuf};

use gradkiln_backend::{Device, Tensor};

use super::Model;
use crate::Result;
use crate::error::require;
use crate::files::{CARD, CONFIG, write_json};
use crate::job::{BUDGET, Card};
use crate::jobs::Predictor;
use crate::stored::read_card;

impl Model {
    /// Writes [`forward`](Self::forward) as ONNX if `path` ends in `.onnx`, and else as TorchScript.
    /// Returns the path of the card beside it, which gives the sizes, the classes and a table's encoding.
    pub fn export(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let (path, mut card) = (path.as_ref(), self.card.clone());
        card.entries.retain(|key, _| !matches!(key.as_str(), "training" | BUDGET));
        let card_path = card_path(path, &card)?;
        // A trace on a GPU would load nowhere else.
        let copy =
            (self.params().device() != Device::Cpu).then(|| self.copy_to_cpu()).transpose()?;
        let predictor = copy.as_ref().unwrap_or(&self.predictor);
        match Self::is_onnx_path(path) {
            true => self.write_onnx(predictor, &card, path)?,
            false => self.write_torchscript(predictor, path)?,
        }
        write_json(&card_path, &card)?;
        Ok(card_path)
    }

    /// Whether [`export`](Self::export) writes ONNX to `path`.
    #[doc(hidden)]
    pub fn is_onnx_path(path: &Path) -> bool {
        extension(path) == "onnx"
    }

    fn write_torchscript(&self, predictor: &Predictor, path: &Path) -> Result<()> {
        require(
            self.network.transformer().is_none(),
            "a text model has no TorchScript form: end the name in `.onnx`, or give `--format hf`",
        )?;
        let pipeline = &predictor.pipeline;
        let kind = pipeline.input.kind(&pipeline.signature);
        let example = Tensor::f_zeros([&[2], self.input_shape()].concat(), (kind, Device::Cpu))?;
        Ok(predictor.params.export(path, &example, |inputs| predictor.answer(inputs))?)
    }

    fn copy_to_cpu(&self) -> Result<Predictor> {
        let copy = Predictor::from_card(&self.card, &self.network, Device::Cpu)?;
        copy.params.load_state(&self.params().state()?)?;
        Ok(copy)
    }
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// It must not replace a file of another kind, or the card that another export needs.
fn card_path(path: &Path, card: &Card) -> Result<PathBuf> {
    require(
        !["json", "safetensors", "toml", "jsonl"].contains(&extension(path).as_str()),
        format!("{} is no name for an export: end it in `.onnx` or `.pt`", path.display()),
    )?;
    let card_path = path.with_extension("json");
    let is_of_a_run = card_path.ends_with(CARD) && path.with_file_name(CONFIG).exists();
    let is_shared =
        ["onnx", "pt"].iter().any(|it| *it != extension(path) && path.with_extension(it).exists());
    let can_replace = |old: Card| !is_of_a_run && (!is_shared || old.entries == card.entries);
    require(
        !card_path.exists() || read_card(&card_path).is_ok_and(can_replace),
        format!("the export would overwrite {}: choose another name", card_path.display()),
    )?;
    Ok(card_path)
}
