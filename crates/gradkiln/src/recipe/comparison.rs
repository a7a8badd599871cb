//! The settings that two launches of a run, two ranks or two workers have to share.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use crc32c::Crc32cWriter;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Settings;
use crate::files::WEIGHTS;

/// Keys that change no result. The data may move, as its contents are compared.
pub(crate) const MACHINE_KEYS: [&str; 5] =
    ["device", "threads", "data.source", "data.workers", "train.replay"];

/// Keys that decide only what is logged and saved on the way.
pub(crate) const LOGGING_KEYS: [&str; 3] = ["train.log_every", "train.monitor", "checkpoint."];

/// Keys that may hold a path. Only its last part is compared, so that a project can move.
const PATH_KEYS: [&str; 4] = ["data.val", "data.test", "model.name", "weights.load"];

/// Values by dotted key, without the folders of paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Comparable(pub(crate) BTreeMap<String, Value>);

impl Settings {
    /// All that decides the results, except the `ignored` keys.
    pub(crate) fn comparable(&self, ignored: &[&str]) -> Comparable {
        let mut settings = self.flattened();
        settings.retain(|key, _| !is_among(key, ignored) && !is_among(key, &MACHINE_KEYS));
        Comparable::new(settings)
    }

    /// A checksum of the files that the initial weights come from, if there are any and all exist.
    pub(crate) fn initial_weights_checksum(&self) -> Option<u32> {
        let pretrained = self.model.folder().map(|folder| folder.join(WEIGHTS));
        let mut checksum = None;
        for file in pretrained.into_iter().chain(self.weights.load.as_ref().map(PathBuf::from)) {
            let mut digest = Crc32cWriter::new_with_seed(io::sink(), checksum.unwrap_or(0));
            io::copy(&mut File::open(file).ok()?, &mut digest).ok()?;
            checksum = Some(digest.crc32c());
        }
        checksum
    }
}

/// One of `keys` that ends in a dot is a whole section.
pub(crate) fn is_among(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|known| key == *known || (known.ends_with('.') && key.starts_with(known)))
}

impl Comparable {
    pub(crate) fn new(settings: impl IntoIterator<Item = (String, toml::Value)>) -> Self {
        let portable = |(key, value): (String, toml::Value)| {
            let path = value.as_str().map(Path::new).filter(|path| path.has_root());
            match path.and_then(Path::file_name) {
                Some(name) if PATH_KEYS.contains(&key.as_str()) => {
                    (key, json!(format!("…/{}", name.display())))
                }
                _ => (key, json!(value)),
            }
        };
        Self(settings.into_iter().map(portable).collect())
    }

    /// A line for each key that has another value `now`, each after a line break.
    pub(crate) fn diff(&self, now: &Self) -> String {
        let keys: BTreeSet<_> = self.0.keys().chain(now.0.keys()).collect();
        let show = |value: Option<&Value>| value.map_or("not set".into(), Value::to_string);
        let mut lines = String::new();
        for key in keys {
            let (before, now) = (self.0.get(key), now.0.get(key));
            if before != now {
                lines += &format!("\n  `{key}` was {}, and is now {}", show(before), show(now));
            }
        }
        lines
    }
}
