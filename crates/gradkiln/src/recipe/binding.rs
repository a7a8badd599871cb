//! The settings that two launches of a run, two ranks or two workers have to share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Recipe;
use crate::model::pretrained::local_folder;
use crate::run::folder::WEIGHTS;

/// Keys that change no result. The data may move, as its contents are compared.
pub(crate) const OF_THE_MACHINE: [&str; 5] =
    ["device", "threads", "data.source", "data.workers", "train.replay"];

/// Keys that may hold a path, of which only the last part counts, so that a project can move.
const PATHS: [&str; 3] = ["data.val", "model.name", "weights.load"];

/// Keys that decide only what is recorded on the way.
pub(crate) const OF_THE_RECORD: [&str; 3] = ["train.log_every", "train.monitor", "checkpoint."];

/// Values by dotted key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Binding(pub(crate) BTreeMap<String, Value>);

impl Recipe {
    /// All that decides its results, but for the `free` keys.
    pub(crate) fn binding(&self, free: &[&str]) -> Binding {
        let is_free = |key: &str| is_among(key, free) || is_among(key, &OF_THE_MACHINE);
        let bound = self.settings().into_iter().filter(|(key, _)| !is_free(key));
        Binding::of(bound.map(|(key, value)| (key, serde_json::json!(value))))
    }

    /// A checksum of the files that its first weights come from, if it names any and all are there.
    pub(crate) fn first_weights(&self) -> Option<u32> {
        let pretrained =
            local_folder(&self.sections.model.name).map(|folder| Path::new(folder).join(WEIGHTS));
        let files = Vec::from_iter(
            pretrained.into_iter().chain(self.sections.weights.load.iter().map(Into::into)),
        );
        let add = |digest, file| Some(crc32c::crc32c_append(digest, &std::fs::read(file).ok()?));
        files.iter().try_fold(0, add).filter(|_| !files.is_empty())
    }
}

/// One of `keys` that ends in a dot is a whole section.
pub(crate) fn is_among(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|known| key == *known || (known.ends_with('.') && key.starts_with(known)))
}

impl Binding {
    pub(crate) fn of(settings: impl IntoIterator<Item = (String, Value)>) -> Self {
        let portable = |(key, value): (String, Value)| {
            let path = value.as_str().map(Path::new).filter(|path| path.has_root());
            let name = path.and_then(Path::file_name).filter(|_| PATHS.contains(&key.as_str()));
            let value = name.map_or(value.clone(), |name| format!("…/{}", name.display()).into());
            (key, value)
        };
        Self(settings.into_iter().map(portable).collect())
    }

    /// A line for each key whose value is another `now`, each after a line break.
    pub(crate) fn changes_to(&self, now: &Self) -> String {
        let keys: BTreeSet<_> = self.0.keys().chain(now.0.keys()).collect();
        let line = |key: &String| {
            let values = [self, now].map(|binding| binding.0.get(key));
            let [before, now] =
                values.map(|value| value.map_or("not set".into(), Value::to_string));
            (values[0] != values[1]).then(|| format!("\n  `{key}` was {before}, and is now {now}"))
        };
        keys.into_iter().filter_map(line).collect()
    }
}
