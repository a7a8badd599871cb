//! What may change between two launches of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::error::require;
use crate::{Recipe, Result};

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
    "train.replay",
    "checkpoint.",
];

/// Refuses `now` if it differs from `before` in more than how long and where to run.
pub(super) fn check_compatible(before: &Recipe, now: &Recipe, config: &Path) -> Result<()> {
    let binding = |recipe: &Recipe| -> BTreeMap<_, _> {
        let may_change = |key: &str| {
            MAY_CHANGE
                .iter()
                .any(|free| key == *free || (free.ends_with('.') && key.starts_with(free)))
        };
        recipe
            .settings()
            .into_iter()
            .filter(|(key, _)| !may_change(key))
            .map(|(key, value)| (key, value.to_string()))
            .collect()
    };
    let (mut before, now) = (binding(before), binding(now));
    // An earlier launch with more steps may have pinned it, and it is carried on.
    if !now.contains_key("schedule.length") {
        before.remove("schedule.length");
    }
    let changes = changes(&before, &now);
    require(
        changes.is_empty(),
        format!(
            "cannot resume with other settings:{changes}\nGive the same flags again, or {} as the recipe.",
            config.display()
        ),
    )
}

/// A line for each key whose value differs, each after a line break.
pub(crate) fn changes(before: &BTreeMap<String, String>, now: &BTreeMap<String, String>) -> String {
    let keys: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let line = |key: &String| {
        let [before, now] =
            [before, now].map(|settings| settings.get(key).map_or("not set", String::as_str));
        (before != now).then(|| format!("\n  `{key}` was {before}, and is now {now}"))
    };
    keys.into_iter().filter_map(line).collect()
}
