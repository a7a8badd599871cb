//! How settings override those of a base recipe.

use std::path::Path;

use toml::{Table, Value};

use super::keys;

/// Sections whose options are reset when their `name` changes, each with the keys that are kept.
const NAMED_SECTIONS: [(&str, &[&str]); 5] = [
    ("job", &[]),
    ("model", &[]),
    ("optim", &["max_grad_norm", "max_grad_value", "corrected_weight_decay"]),
    ("schedule", &["warmup", "length", "extended_to"]),
    ("stop", &[]),
];

/// Setting the first key of a pair removes the second from the base.
const EXCLUSIVE_KEYS: [(&str, &str); 8] = [
    ("train.epochs", "train.max_steps"),
    ("train.max_steps", "train.epochs"),
    ("train.val_every", "train.val_every_epochs"),
    ("train.val_every_epochs", "train.val_every"),
    ("checkpoint.every", "checkpoint.every_epochs"),
    ("checkpoint.every_epochs", "checkpoint.every"),
    ("train.watch", "train.watch_mode"),
    ("groups.layer_decay", "groups.by"),
];

pub(crate) fn apply(table: &mut Table, settings: &[(String, Value)]) {
    // All removals come first, so that the order of the settings does not matter.
    for (key, value) in settings {
        for (_, excluded) in EXCLUSIVE_KEYS.iter().filter(|pair| pair.0 == key) {
            keys::remove(table, excluded);
        }
        // A weight decay asks for groups, and any that the base has will do.
        if key == "optim.weight_decay" && keys::get(table, "groups.by") == Some(&"none".into()) {
            keys::remove(table, "groups.by");
        }
        let named = NAMED_SECTIONS.iter().find(|named| key.strip_suffix(".name") == Some(named.0));
        if let Some((section, kept)) = named
            && keys::get(table, key).is_some_and(|name| name != value)
            && let Some(Value::Table(section)) = table.get_mut(*section)
        {
            // A constant schedule has no warm-up, unless that is asked for too.
            section.retain(|key, _| kept.contains(&key) && value.as_str() != Some("constant"));
        }
    }
    for (key, value) in settings {
        keys::set(table, key, value.clone());
    }
}

/// As [`apply`], on a stored recipe. Its pretrained folder may have moved or gone, and is still its model.
pub(crate) fn apply_to_stored(table: &mut Table, settings: &[(String, Value)]) {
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
