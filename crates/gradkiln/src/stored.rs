//! The JSON files of a run folder. Each starts with its format's version.

use std::path::Path;

use gradkiln_backend::internal::write_atomically;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The version of recipes and of the JSON files.
pub(crate) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    contents: T,
}

pub(crate) fn to_json(contents: &impl Serialize) -> String {
    format!("{:#}\n", serde_json::json!(Versioned { format: FORMAT, contents }))
}

pub(crate) fn write_json(path: &Path, contents: &impl Serialize) -> Result<()> {
    Ok(write_atomically(path, to_json(contents).as_bytes())?)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = std::fs::read(path).map_err(Error::unreadable(path))?;
    let damaged = |error| Error::bad_file(path, format!("it is damaged: {error}"));
    let file: Versioned<serde_json::Value> = serde_json::from_slice(&bytes).map_err(damaged)?;
    check_format(path, file.format)?;
    serde_json::from_value(file.contents).map_err(damaged)
}

pub(crate) fn check_format(path: &Path, found: u32) -> Result<()> {
    Ok(gradkiln_backend::Error::check_format(path, found, FORMAT)?)
}
