//! `card.json`: all that a run found out about its data. It is fitted once, and read ever after.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Result;
use crate::files::{CARD, damaged};

/// Values by key. Each part of a job reads and writes its own keys, as types of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Card {
    pub(crate) entries: Map<String, Value>,
    /// The file that it came from, for errors.
    #[serde(skip)]
    pub(crate) path: Option<PathBuf>,
}

impl Card {
    pub(crate) fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.entries.get(key)?.as_str()
    }

    /// The value of one key. An absent one is read as `null`.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        let value = self.entries.get(key).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|error| self.damaged(format!("`{key}`: {error}")))
    }

    /// A struct whose fields are keys of the card.
    pub(crate) fn fields<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.entries).map_err(|error| self.damaged(error))
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Serialize) {
        self.entries.insert(key.into(), json!(value));
    }

    pub(crate) fn set_fields(&mut self, fields: &impl Serialize) {
        if let Value::Object(fields) = json!(fields) {
            self.entries.extend(fields);
        }
    }

    pub(crate) fn damaged(&self, reason: impl std::fmt::Display) -> crate::Error {
        damaged(self.path.as_deref().unwrap_or(Path::new(CARD)))(reason)
    }
}
