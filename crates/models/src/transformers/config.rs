//! The `config.json` that `transformers` writes.

use std::path::Path;

use gradkiln_backend::{Error, Options, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::families::FAMILIES;
use super::keys::{Keys, Parsed};
use super::spec::{Dropouts, Positions, Sizes, Spec};

/// A configuration of a known family, in which every key that changes the result is followed.
/// It is stored as the JSON that it came from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Options", into = "Options")]
pub struct Config {
    json: Options,
    pub(super) spec: Spec,
}

impl TryFrom<Options> for Config {
    type Error = String;

    fn try_from(json: Options) -> Parsed<Self> {
        let keys = Keys(&json);
        let name = keys.get("model_type", String::new())?;
        let Some((_, describe)) = FAMILIES.iter().find(|family| family.0 == name) else {
            let known = Vec::from_iter(FAMILIES.iter().map(|family| family.0)).join(", ");
            return Err(format!(
                "its `model_type` is `{name}`, and those that are implemented are {known}"
            ));
        };
        keys.fixed("quantization_config", Value::Null)?;
        keys.fixed("pruned_heads", json!({}))?;
        keys.fixed("add_cross_attention", false)?;
        if keys.find("auto_map").is_some() {
            return Err("its `auto_map` asks for Python code of its own".into());
        }
        let spec = describe(keys)?;
        let Sizes { heads, key_heads, head_dim, width, context, .. } = spec.sizes;
        let fits = match spec.positions {
            Positions::Learned(first) => heads * head_dim == width && first >= 0 && context > 0,
            Positions::Rotary(_) => heads % key_heads == 0 && head_dim % 2 == 0,
        };
        if !fits {
            return Err(format!(
                "its sizes do not fit: a width of {width}, {heads} heads of {head_dim}, {key_heads} key heads and {context} positions"
            ));
        }
        Ok(Self { json, spec })
    }
}

impl From<Config> for Options {
    fn from(config: Config) -> Self {
        config.json
    }
}

impl Config {
    /// Whether `folder` has a configuration of `transformers`, and not one of timm.
    pub fn is_in(folder: &Path) -> bool {
        read_json(folder)
            .is_ok_and(|json| json.contains_key("model_type") && !json.contains_key("architecture"))
    }

    /// Reads `config.json` in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        read_json(folder)?
            .try_into()
            .map_err(|reason: String| Error::bad_file(&folder.join(FILE), reason))
    }

    /// The family, such as `bert`.
    pub fn model_type(&self) -> &str {
        self.json["model_type"].as_str().unwrap_or_default()
    }

    /// The class that opens the model in `transformers`.
    pub fn class(&self) -> &'static str {
        self.spec.names.class
    }

    /// Whether it predicts the next token.
    pub fn is_decoder(&self) -> bool {
        self.spec.is_decoder
    }

    /// The number of token embeddings.
    pub fn vocabulary(&self) -> i64 {
        self.spec.sizes.vocabulary
    }

    /// Whether it tells the two texts of a pair apart by their tokens' types.
    pub fn has_token_types(&self) -> bool {
        self.spec.types > 1
    }

    /// The most tokens of a sequence.
    pub fn context(&self) -> usize {
        self.spec.sizes.context as usize
    }

    /// About how many weights it has.
    pub fn weight_count(&self) -> f64 {
        let (Spec { sizes, names, .. }, width) = (&self.spec, self.spec.sizes.width as f64);
        let attention = 2 * (sizes.heads + sizes.key_heads) * sizes.head_dim;
        let feed_forward = sizes.hidden * if names.gate.is_empty() { 2 } else { 3 };
        let tables = sizes.vocabulary * if self.spec.is_tied { 1 } else { 2 };
        width * (sizes.layers as f64 * (attention + feed_forward) as f64 + tables as f64)
    }

    /// About how many floats a training step keeps for each token.
    pub fn floats_per_token(&self) -> f64 {
        let Sizes { layers, width, hidden, .. } = self.spec.sizes;
        layers as f64 * (8 * width + 3 * hidden) as f64
    }

    /// With this probability for every dropout, in place of the configuration's.
    #[must_use]
    pub fn dropout(mut self, probability: f64) -> Self {
        let Dropouts { embeddings, attention, after_attention, after_feed_forward, head } =
            &mut self.spec.dropout;
        for place in [embeddings, attention, after_attention, after_feed_forward, &mut head[1]] {
            *place = probability;
        }
        self
    }
}

const FILE: &str = "config.json";

fn read_json(folder: &Path) -> Result<Options> {
    let path = folder.join(FILE);
    let bytes = std::fs::read(&path).map_err(Error::unreadable(&path))?;
    serde_json::from_slice(&bytes).map_err(|error| Error::bad_file(&path, error.to_string()))
}
