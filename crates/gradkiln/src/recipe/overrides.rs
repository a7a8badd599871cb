//! Settings on top of a table of others.

use std::path::Path;

use toml::{Table, Value};

use super::keys;

/// Sections whose keys belong to their `name`, with the keys that outlast a change of it.
const NAMED_SECTIONS: [(&str, &[&str]); 4] = [
    ("model", &[]),
    ("optim", &["max_grad_norm", "max_grad_value"]),
    ("schedule", &["warmup", "length", "extended_to"]),
    ("stop", &[]),
];

/// Keys that say one thing in two ways, so that setting the first drops the base's second.
const RIVALS: [(&str, &str); 8] = [
    ("train.epochs", "train.max_steps"),
    ("train.max_steps", "train.epochs"),
    ("train.val_every", "train.val_every_epochs"),
    ("train.val_every_epochs", "train.val_every"),
    ("checkpoint.every", "checkpoint.every_epochs"),
    ("checkpoint.every_epochs", "checkpoint.every"),
    ("train.watch", "train.watch_mode"),
    ("groups.layer_decay", "groups.by"),
];

pub(super) fn apply(table: &mut Table, settings: &[(String, Value)]) {
    // First goes what the settings outdate, so that their order does not matter.
    for (key, value) in settings {
        RIVALS
            .iter()
            .filter(|rivals| rivals.0 == key)
            .for_each(|rivals| keys::remove(table, rivals.1));
        // A decay asks for groups, and any that the base has will do.
        if key == "optim.weight_decay" && keys::get(table, "groups.by") == Some(&"none".into()) {
            keys::remove(table, "groups.by");
        }
        let renamed =
            NAMED_SECTIONS.iter().find(|(section, _)| key.strip_suffix(".name") == Some(section));
        if let Some((section, lasting)) =
            renamed.filter(|_| keys::get(table, key).is_some_and(|name| name != value))
            && let Some(Value::Table(section)) = table.get_mut(*section)
        {
            // A constant rate has no warm-up, unless that is asked for too.
            section.retain(|key, _| lasting.contains(&key) && value.as_str() != Some("constant"));
        }
    }
    settings.iter().for_each(|(key, value)| keys::set(table, key, value.clone()));
}

/// As [`apply`], on a stored recipe. Its pretrained folder may have moved or gone, and is still its model.
pub(super) fn apply_to_stored(table: &mut Table, settings: &[(String, Value)]) {
    let stored = keys::get(table, "model.name").and_then(Value::as_str).map(Path::new);
    let folder_name =
        stored.filter(|path| path.has_root()).and_then(Path::file_name).map(ToOwned::to_owned);
    let mut settings = settings.to_vec();
    settings.retain(|(key, value)| {
        let Some(name) = value.as_str().filter(|_| key == "model.name") else { return true };
        let path = Path::new(name.strip_prefix("hf:").unwrap_or(name));
        let is_same_folder = folder_name.is_some() && path.file_name() == folder_name.as_deref();
        if is_same_folder && path.is_dir() {
            keys::set(table, key, value.clone());
        }
        !is_same_folder
    });
    apply(table, &settings);
}
