//! What may change between two launches of a run.

use std::collections::BTreeSet;
use std::path::Path;

use crate::{Error, Recipe, Result};

/// Keys that do not change what the steps so far were. The data may move, as its contents are checked.
const MAY_CHANGE: [&str; 11] = [
    "device",
    "threads",
    "data.source",
    "data.workers",
    "train.epochs",
    "train.max_steps",
    "train.max_time",
    "train.log_every",
    "train.monitor",
    "checkpoint.",
    "search.",
];

/// Refuses `now` if it differs from `before` in more than how long and where to run.
pub(super) fn check_compatible(before: &Recipe, now: &Recipe, config: &Path) -> Result<()> {
    let (mut before, now) = (before.settings(), now.settings());
    // An earlier launch with more steps may have pinned it, and it is carried on.
    if !now.contains_key("schedule.length") {
        before.remove("schedule.length");
    }
    let may_change = |key: &str| {
        MAY_CHANGE.iter().any(|free| key == *free || (free.ends_with('.') && key.starts_with(free)))
    };
    let keys: BTreeSet<_> =
        before.keys().chain(now.keys()).filter(|key| !may_change(key)).collect();

    let shown =
        |value: Option<&toml::Value>| value.map_or("not set".into(), toml::Value::to_string);
    let changed = keys.into_iter().filter(|key| before.get(*key) != now.get(*key));
    let changes: Vec<_> = changed
        .map(|key| {
            format!(
                "\n  `{key}` was {}, and is now {}",
                shown(before.get(key)),
                shown(now.get(key))
            )
        })
        .collect();
    if changes.is_empty() {
        return Ok(());
    }
    Err(Error::BadInput(format!(
        "cannot resume with other settings:{}\nGive the same flags again, or {} as the recipe.",
        changes.concat(),
        config.display()
    )))
}
