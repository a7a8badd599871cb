//! `card.json`: all that a run found out about its data. It is fitted once, and read ever after.
//!
//! [`Reads`] turns a raw example into a network's inputs, and [`Answers`] its outputs into an answer.

mod answers;
mod head;
mod reads;
mod spreadsheet;

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Error, Result};
pub use answers::{Answers, argmax};
pub use head::{CLASSES, Head, LANGUAGE, NEXT_TOKEN, QUANTILES, SEVERAL, VALUES};
pub use reads::{READS, Reads, Texts};
pub use spreadsheet::Spreadsheet;

/// The version of cards, and of the other JSON files and the recipes of a run.
pub const FORMAT: u32 = 2;

/// The key of an ONNX file's metadata for the [checksum](Card::checksum) of its card.
pub const CHECKSUM_KEY: &str = "gradkiln.card_crc32c";

/// Values by key. Each part of a job reads and writes its own keys, as types of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Card {
    pub entries: Map<String, Value>,
    /// The file that it came from, for errors.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

impl Card {
    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.entries.get(key)?.as_str()
    }

    /// The value of one key. An absent one is read as `null`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = self.entries.get(key).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|error| self.damaged(format!("`{key}`: {error}")))
    }

    /// A struct whose fields are keys of the card.
    pub fn fields<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.entries).map_err(|error| self.damaged(error))
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.entries.insert(key.into(), json!(value));
    }

    pub fn set_fields(&mut self, fields: &impl Serialize) {
        if let Value::Object(fields) = json!(fields) {
            self.entries.extend(fields);
        }
    }

    /// Of its values, however a file spaces or orders them.
    pub fn checksum(&self) -> String {
        let mut entries = Value::Object(self.entries.clone());
        entries.sort_all_objects();
        format!("{:08x}", crc32c::crc32c(entries.to_string().as_bytes()))
    }

    pub fn damaged(&self, reason: impl std::fmt::Display) -> Error {
        let path = self.path.as_deref().unwrap_or(Path::new("card.json"));
        Error::bad_file(path, format!("it is damaged: {reason}"))
    }
}
