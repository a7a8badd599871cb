//! The safetensors of a model's folder, in one file or in shards.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use gradkiln_backend::internal::TensorFile;
use gradkiln_backend::{Error, Result, Tensor};

use crate::pretrained::find_weights;

const INDEX: &str = "model.safetensors.index.json";

/// The paths of the weights in `folder`: `model.safetensors`, or the shards that its index names.
pub fn weight_files(folder: &Path) -> Result<Vec<PathBuf>> {
    #[derive(serde::Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let (whole, path) = (find_weights(folder), folder.join(INDEX));
    if whole.is_ok() || !path.is_file() {
        return Ok(vec![whole?]);
    }
    let bytes = std::fs::read(&path).map_err(Error::unreadable(&path))?;
    let index: Index = serde_json::from_slice(&bytes)
        .map_err(|error| Error::bad_file(&path, error.to_string()))?;
    let shard = |name: String| match Path::new(&name).file_name() {
        Some(file) if file == name.as_str() => Ok(folder.join(name)),
        _ => Err(Error::bad_file(&path, format!("{name:?} is not the name of a file beside it"))),
    };
    BTreeSet::from_iter(index.weight_map.into_values()).into_iter().map(shard).collect()
}

/// The tensors that no layer has taken yet, each read only when it is taken.
#[derive(Default)]
pub(super) struct Stored {
    files: Vec<TensorFile>,
    /// By a name without the base model's, and with today's for a norm's two: its file, and its name there.
    places: BTreeMap<String, (usize, String)>,
}

impl Stored {
    pub(super) fn open(folder: &Path, base: &str) -> Result<Self> {
        let mut stored = Self::default();
        for (index, path) in weight_files(folder)?.into_iter().enumerate() {
            stored.files.push(TensorFile::open(&path)?);
            for written in stored.files[index].shapes().into_keys() {
                let name = written
                    .replace("LayerNorm.gamma", "LayerNorm.weight")
                    .replace("LayerNorm.beta", "LayerNorm.bias");
                stored.places.insert(without_base(&name, base).to_owned(), (index, written));
            }
        }
        Ok(stored)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.places.keys()
    }

    pub(super) fn take(&mut self, name: &str) -> Result<Option<Tensor>> {
        self.places.remove(name).map(|(file, written)| self.files[file].read(&written)).transpose()
    }
}

pub(super) fn without_base<'a>(name: &'a str, base: &str) -> &'a str {
    name.strip_prefix(base).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)
}
