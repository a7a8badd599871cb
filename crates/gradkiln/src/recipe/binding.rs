//! The settings that two launches of a run, two ranks or two workers have to share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Recipe;
use crate::model::pretrained::local_folder;
use crate::run::folder::WEIGHTS;

/// Keys that change no result. The data may move, as its contents are compared.
const OF_THE_MACHINE: [&str; 5] =
    ["device", "threads", "data.source", "data.workers", "train.replay"];

/// Keys that may hold a path, of which only the last part counts, so that a project can move.
const PATHS: [&str; 3] = ["data.val", "model.name", "weights.load"];

/// Keys that decide only what is recorded on the way.
pub(crate) const OF_THE_RECORD: [&str; 3] = ["train.log_every", "train.monitor", "checkpoint."];

/// Values by dotted key, or by a few words where they are no recipe's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Binding(pub(crate) BTreeMap<String, Value>);

impl Recipe {
    /// All that decides its results, but for the `free` keys. One that ends in a dot is a section.
    pub(crate) fn binding(&self, free: &[&str]) -> Binding {
        let is_free = |key: &str| {
            let covers =
                |free: &&str| key == *free || (free.ends_with('.') && key.starts_with(free));
            free.iter().chain(&OF_THE_MACHINE).any(covers)
        };
        let portable = |(key, value): (String, toml::Value)| {
            let path = value.as_str().map(Path::new).filter(|path| path.is_absolute());
            let name = path.and_then(Path::file_name).filter(|_| PATHS.contains(&key.as_str()));
            (
                key,
                name.map_or(serde_json::json!(value), |name| {
                    format!("…/{}", name.display()).into()
                }),
            )
        };
        Binding(
            self.settings().into_iter().filter(|(key, _)| !is_free(key)).map(portable).collect(),
        )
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

impl Binding {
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
