//! The files of a run folder. Those in JSON start with their format's version.

use std::path::Path;

use gradkiln_backend::internal::write_atomically;
pub(crate) use gradkiln_data::inputs::card::FORMAT;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

pub(crate) const CONFIG: &str = "config.toml";
pub(crate) const CARD: &str = "card.json";
pub(crate) const METRICS: &str = "metrics.jsonl";
pub(crate) const SUMMARY: &str = "summary.json";
pub(crate) const WEIGHTS: &str = "model.safetensors";
pub(crate) const REPORT: &str = "report.html";
pub(crate) const OUT_OF_FOLD: &str = "oof.csv";
pub(crate) const CHECKPOINTS: &str = "checkpoints";
pub(crate) const TENSORBOARD: &str = "tensorboard";
pub(crate) const PICTURES: &str = "pictures";
/// Marks the folder of a search.
pub(crate) const SEARCH: &str = "search.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    pub(crate) format: u32,
    #[serde(flatten)]
    pub(crate) contents: T,
}

pub(crate) fn to_json(contents: &impl Serialize) -> String {
    format!("{:#}\n", serde_json::json!(Versioned { format: FORMAT, contents }))
}

pub(crate) fn write_json(path: &Path, contents: &impl Serialize) -> Result<()> {
    Ok(write_atomically(path, to_json(contents).as_bytes())?)
}

/// For the files that are alike in every format.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_value(read_versioned(path)?.contents).map_err(damaged(path))
}

pub(crate) fn read_versioned(path: &Path) -> Result<Versioned<Value>> {
    let bytes = std::fs::read(path).map_err(Error::unreadable(path))?;
    let file: Versioned<_> = serde_json::from_slice(&bytes).map_err(damaged(path))?;
    check_format(path, file.format)?;
    Ok(file)
}

pub(crate) fn damaged<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error {
    |error| Error::bad_file(path, format!("it is damaged: {error}"))
}

pub(crate) fn check_format(path: &Path, found: u32) -> Result<()> {
    Ok(gradkiln_backend::Error::check_format(path, found, FORMAT)?)
}

/// The folder's own name, as the title of its report.
pub(crate) fn folder_name(folder: &Path) -> String {
    let whole = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    whole.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
