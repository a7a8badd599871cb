//! The pretrained model that a name means, in a folder or on the hub.

use std::path::{Path, PathBuf};

use gradkiln_backend::Device;
use gradkiln_backend::internal::memory_of;
use gradkiln_data::text::Tokenizer;
use gradkiln_fetch::Fetcher;
use gradkiln_models::pretrained::Pretrained;
use gradkiln_models::transformers::{Config, weight_files};
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::files::WEIGHTS;
use crate::{Error, Result};

const CONFIG: &str = "config.json";
const INDEX: &str = "model.safetensors.index.json";

/// `hf:OWNER/NAME[@REVISION]`, or a folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ModelSource {
    pub(crate) name: String,
    /// Once it is known, it replaces the name's revision, which may move.
    pub(crate) commit: Option<String>,
}

pub(crate) enum Found {
    Images(Box<Pretrained>),
    Text(Box<TextModel>),
}

pub(crate) struct TextModel {
    pub(crate) config: Config,
    pub(crate) folder: PathBuf,
    /// The bytes of memory that its weights leave, if that is known.
    spare_memory: Option<f64>,
}

/// What a model is wanted for.
#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub(crate) device: Device,
    pub(crate) trains_all_weights: bool,
    pub(crate) verbose: bool,
}

impl ModelSource {
    /// `OWNER/NAME`, or the folder.
    pub(crate) fn repository(&self) -> &str {
        self.name
            .strip_prefix("hf:")
            .map_or(&self.name, |name| name.split('@').next().unwrap_or(name))
    }

    /// `OWNER/NAME@COMMIT`, once the commit is known.
    fn pinned(&self) -> Option<String> {
        self.commit.as_ref().map(|commit| format!("{}@{commit}", self.repository()))
    }

    /// A text model's configuration is checked before its weights are downloaded.
    pub(crate) fn find(&mut self, wanted: Use) -> Result<Found> {
        let (mut folder, mut hub) = (PathBuf::from(&self.name), None);
        if let Some(name) = self.name.strip_prefix("hf:") {
            let fetcher = Fetcher::from_env()?.verbose(wanted.verbose);
            folder = fetcher.hub_files(&self.pinned().unwrap_or(name.into()), &[CONFIG], &[])?;
            // The hub's cache names each snapshot by its commit.
            self.commit = folder.file_name().map(|commit| commit.to_string_lossy().into_owned());
            hub = self.pinned().map(|name| (fetcher, name));
        }
        if !Config::is_in(&folder) {
            hub.map(|(fetcher, name)| fetcher.hub_model(&name)).transpose()?;
            return Ok(Found::Images(Pretrained::open(folder)?.into()));
        }
        let config = Config::read(&folder)?;
        let spare_memory = spare_memory(&self.name, &config, wanted)?;
        hub.map(|(fetcher, name)| fetch_text_model(&fetcher, &name, &folder)).transpose()?;
        Ok(Found::Text(TextModel { config, folder, spare_memory }.into()))
    }
}

fn fetch_text_model(fetcher: &Fetcher, name: &str, folder: &Path) -> Result<()> {
    fetcher.hub_files(
        name,
        &Tokenizer::FILES[..1],
        &[&Tokenizer::FILES[1..], &[INDEX]].concat(),
    )?;
    let shards =
        if folder.join(INDEX).exists() { weight_files(folder)? } else { vec![WEIGHTS.into()] };
    let shards = Vec::from_iter(shards.iter().filter_map(|path| path.file_name()?.to_str()));
    Ok(fetcher.hub_files(name, &shards, &[]).map(drop)?)
}

fn gigabytes(bytes: f64) -> String {
    format!("{:.1} GB", bytes / 1e9)
}

fn spare_memory(name: &str, config: &Config, wanted: Use) -> Result<Option<f64>> {
    // Training adds a gradient and AdamW's two averages, and loading holds the file beside the floats.
    let (each, advice) = match wanted.trains_all_weights {
        true => (16.0, "give `--lora 8`, or choose a smaller model"),
        false => (6.0, "choose a smaller model"),
    };
    let (count, Some(memory)) = (config.weight_count(), memory_of(wanted.device)) else {
        return Ok(None);
    };
    let (needed, memory) = (count * each, memory as f64);
    let sizes = format!(
        "about {} of memory for its {:.0} million weights, and there are {}",
        gigabytes(needed),
        count / 1e6,
        gigabytes(memory)
    );
    require(needed < memory, format!("{name} needs {sizes}: {advice}"))?;
    Ok(Some(memory - needed))
}

impl TextModel {
    pub(crate) fn tokenizer(&self) -> Result<Tokenizer> {
        let json = serde_json::json!(self.config);
        let tokenizer =
            Tokenizer::open(&self.folder, json.get("eos_token_id").filter(|ids| !ids.is_null()))?;
        let (tokens, embeddings) = (tokenizer.vocabulary(), self.config.vocabulary());
        if tokens as i64 > embeddings {
            let reason =
                format!("its tokenizer has {tokens} tokens, and its model only {embeddings}");
            return Err(Error::bad_file(&self.folder, reason));
        }
        Ok(tokenizer)
    }

    /// `--max-length`, or else as much of `default` as the model reads.
    pub(crate) fn max_length(&self, given: Option<usize>, default: usize) -> Result<usize> {
        let (context, length) =
            (self.config.context(), given.unwrap_or(default.min(self.config.context())));
        require(
            length <= context,
            format!("`--max-length` is {length}, and the model reads at most {context} tokens"),
        )?;
        Ok(length)
    }

    /// Refuses batches of so many `tokens` that training would run out of memory.
    pub(crate) fn check_batch(&self, tokens: usize) -> Result<()> {
        let needed = 4.0 * self.config.floats_per_token() * tokens as f64;
        let spare = self.spare_memory.unwrap_or(f64::INFINITY);
        let sizes = format!(
            "about {} of memory, and the model leaves {}",
            gigabytes(needed),
            gigabytes(spare)
        );
        let advice =
            "lower `--batch-size`, and raise `--accumulate` to match, or lower `--max-length`";
        require(needed < spare, format!("a batch of {tokens} tokens needs {sizes}: {advice}"))
    }
}
